"""One context is shared by the tests that need nothing special of it."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from firesteel import SparkConf, SparkContext
from firesteel.sql import SparkSession

SCRIPTS = Path(sys.executable).parent
# On a busy machine any job may be slow, and say so.
os.environ["FIRESTEEL_QUIET"] = "1"


def stop_running_context():
    if running := SparkContext._active_spark_context:
        running.stop()


@pytest.fixture(scope="session", autouse=True)
def nothing_left_running():
    yield
    stop_running_context()


@pytest.fixture
def sc():
    return SparkContext.getOrCreate(SparkConf().setMaster("local[2]"))


@pytest.fixture
def spark(sc):
    return SparkSession.builder.getOrCreate()


@pytest.fixture
def new_context():
    """Starts a context with settings of its own, in place of the shared one."""

    def start(master="local[2]", settings=None):
        stop_running_context()
        return SparkContext(master, conf=SparkConf().setAll((settings or {}).items()))

    yield start
    stop_running_context()


class Programs:
    """Runs programs in a folder of their own, in which `scratch` is the temporary folder."""

    def __init__(self, folder):
        self.folder, self.scratch = folder, folder / "scratch"
        self.scratch.mkdir()
        self.environment = {
            **{name: value for name, value in os.environ.items() if name != "PYTHONHASHSEED"},
            "PATH": f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}",
            "TMPDIR": str(self.scratch),
        }

    def write(self, source, name="app.py"):
        (self.folder / name).write_text(textwrap.dedent(source))
        return name

    def start(self, *command):
        return subprocess.Popen(
            list(map(str, command)),
            cwd=self.folder,
            env=self.environment,
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )

    def run(self, *command, status=0):
        """What the command prints, or its errors if it is to end with another status than 0."""
        with self.start(*command) as process:
            try:
                output, errors = process.communicate(timeout=120)
            finally:
                process.kill()
        assert process.returncode == status, output + errors
        return errors if status else output

    def submit_file(self, *arguments, status=0):
        return self.run("firesteel", "submit", "--master", "local[2]", *arguments, status=status)

    def submit(self, source, *options, status=0):
        return self.submit_file(*options, self.write(source), status=status)

    def python(self, source):
        return self.run(sys.executable, self.write(source))


@pytest.fixture
def programs(tmp_path):
    return Programs(tmp_path)
