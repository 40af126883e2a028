"""Ways to run Firesteel, and places for its files that another client can check."""

import itertools
import json
import textwrap
from pathlib import Path

from hosts import Machine
from servers import TOOLS


def defines(properties):
    return [word for name, value in properties.items() for word in ("-D", f"{name}={value}")]


def firesteel(*arguments, **options):
    return Machine().run("firesteel", *arguments, **options)


def failure(*arguments, **options):
    """The one line of a command that must fail."""
    done = firesteel(*arguments, check=False, **options)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1), done
    return done.stderr


def submit(folder, source, *arguments, conf=None, **options):
    """What a program prints that starts with a context as `sc`, and its `arguments`."""
    start = "import sys, pyspark; sc = pyspark.SparkContext(); arguments = sys.argv[1:]\n"
    (folder / "app.py").write_text(start + textwrap.dedent(source))
    settings = [f"--conf=spark.hadoop.{name}={value}" for name, value in (conf or {}).items()]
    command = ["submit", "--master", "local[2]", *settings, "app.py", *arguments]
    return firesteel(*command, cwd=folder, **options).stdout


def rust_tests(*names, **environment):
    """Runs the tests of crates/firesteel/tests/storage."""
    built = map(json.loads, (TOOLS / "built.json").read_text().splitlines())
    programs = {it["target"]["src_path"]: it["executable"] for it in built if "executable" in it}
    program = programs[str(TOOLS.parents[1].resolve() / "crates/firesteel/tests/storage/main.rs")]
    assert " 0 passed" not in Machine().run(program, *names, env=environment).stdout


class OnS3:
    def __init__(self, minio):
        self.bucket, self.properties = minio.new_bucket(), minio.properties
        self.url = self.bucket.url

    def put(self, files):
        for name, data in files.items():
            self.bucket.write(name, data)

    def files(self):
        """All that is stored. An upload that is pending counts as a file."""
        pending = {f"pending {key}": b"" for key in self.bucket.pending()}
        return {key: self.bucket.read(key) for key in self.bucket.keys()} | pending  # noqa: SIM118


class OnHdfs:
    _numbers = itertools.count()

    def __init__(self, hdfs, scratch):
        self._hdfs, self._scratch, self.properties = hdfs, scratch, {}
        self.url = f"{hdfs.url}/test-{next(self._numbers)}"

    def put(self, files):
        folder = self._scratch / "to-hdfs"
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        self._hdfs.shell("-put", folder, self.url)

    def files(self):
        """All that is stored. A staging folder counts as a file."""
        folder = Path(self._scratch, f"from-hdfs-{next(self._numbers)}")
        self._hdfs.shell("-get", self.url, folder)
        found = [p for p in folder.rglob("*") if p.is_file() or p.name.startswith(".firesteel")]
        return {str(p.relative_to(folder)): p.is_file() and p.read_bytes() for p in found}
