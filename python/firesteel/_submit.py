"""`firesteel submit`, with the arguments of `spark-submit`."""

import argparse
import os
import re
import sys
from pathlib import Path
from types import ModuleType

from firesteel import conf, install_as_pyspark
from firesteel._version import SPARK_VERSION

_AS_SETTINGS = {
    "--master": ("spark.master", "local, local[N], local[*] (the default), local[N,F] or ray"),
    "--total-executor-cores": ("spark.cores.max", "on Ray, the most CPUs to take"),
    "--name": ("spark.app.name", "the application's name"),
    "--py-files": ("spark.submit.pyFiles", ".py, .zip and .egg files to import from"),
    "--files": ("spark.files", "files for SparkFiles.get"),
    "--archives": ("spark.archives", "archives to unpack for SparkFiles.get"),
    "--memory": ("spark.firesteel.memory", "the budget [default: half of the machine's]"),
    "--tmp-dir": ("spark.local.dir", "where data goes that does not fit the budget"),
    "--event-log": ("spark.eventLog.dir", "a folder to write the application's events to"),
    "--driver-memory": ("spark.driver.memory", argparse.SUPPRESS),
}
_WITHOUT_EFFECT = (
    "--deploy-mode --driver-class-path --driver-cores --driver-java-options --driver-library-path "
    "--exclude-packages --executor-cores --executor-memory --jars --keytab "
    "--num-executors --packages --principal --proxy-user --queue --repositories"
)
_EPILOG = """\
Options that size a JVM, such as --executor-memory, have no effect.

examples:
  firesteel submit app.py input.txt counts
  firesteel submit --master 'local[4]' --memory 2G --event-log logs app.py
  firesteel submit --explain app.py"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="firesteel submit",
        description="Runs a PySpark RDD program without a JVM.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    for option, (setting, description) in _AS_SETTINGS.items():
        parser.add_argument(option, dest=setting, metavar=option[2:].upper(), help=description)
    parser.add_argument("--threads", type=int, metavar="N", help="the same as --master local[N]")
    parser.add_argument("--conf", "-c", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--properties-file", type=Path, metavar="FILE", help="lines of KEY VALUE")
    parser.add_argument("--quiet", "-q", action="store_true", help="no progress and no findings")
    parser.add_argument("--ui", metavar="[=ADDRESS]", help="serve the web page [127.0.0.1:4040]")
    # As an optional value, the format would take the program's name.
    explain = "print the first action's stages and stop; also --explain=graphviz or =mermaid"
    parser.add_argument("--explain", action="store_const", const="text", help=explain)
    for form in ("text", "graphviz", "mermaid"):
        parser.add_argument(
            f"--explain={form}",
            dest="explain",
            action="store_const",
            const=form,
            help=argparse.SUPPRESS,
        )
    parser.add_argument("--version", action="version", version=f"PySpark API {SPARK_VERSION}")
    for option in (*_WITHOUT_EFFECT.split(), "--class"):
        parser.add_argument(option, help=argparse.SUPPRESS)
    for flag in ("--verbose", "-v", "--supervise", "--load-spark-defaults"):
        parser.add_argument(flag, action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("program", nargs=argparse.PARSER, metavar="app.py [argument]")
    return parser


def _settings(options: argparse.Namespace) -> dict[str, str]:
    settings: dict[str, str] = {}
    if options.properties_file:
        text = options.properties_file.read_text(encoding="utf-8-sig")
        settings.update(re.findall(r"(?m)^[ \t]*([^#!\s=:]+)[ \t]*[=:]?[ \t]*(.*?)[ \t]*$", text))
    for setting in options.conf:
        key, equals, value = setting.partition("=")
        if not equals:
            raise ValueError(f"--conf {setting!r} is not of the form KEY=VALUE")
        settings[key] = value
    if options.threads is not None:
        settings["spark.master"] = f"local[{options.threads}]"
        settings["spark.cores.max"] = str(options.threads)
    settings.update({k: v for k, v in vars(options).items() if k.startswith("spark.") and v})
    if vars(options)["spark.eventLog.dir"]:
        settings["spark.eventLog.enabled"] = "true"
    if options.ui is not None:
        settings["spark.ui.enabled"] = "true"
    if options.ui:
        settings["spark.firesteel.ui.address"] = options.ui
    if options.quiet:
        settings["spark.ui.showConsoleProgress"] = "false"
    if options.explain:
        settings["spark.firesteel.explain"] = options.explain
    settings.setdefault("spark.app.name", Path(options.program[0]).name)
    return settings


def main(arguments: list[str]) -> int:
    if os.environ.get("PYTHONHASHSEED") != "0":
        # As under spark-submit, the driver hashes strings as the workers do.
        os.execve(sys.executable, sys.orig_argv, {**os.environ, "PYTHONHASHSEED": "0"})
    # A bare --ui must not take the program for its address. The program's own stays as it is.
    options = _parser().parse_args(["--ui=" if it == "--ui" else it for it in arguments])
    options.program = arguments[-len(options.program) :]
    program = Path(options.program[0])
    try:
        if vars(options)["class"] or program.suffix in (".jar", ".R"):
            raise ValueError("only Python programs can run without a JVM")
        conf.system_properties.update(_settings(options), SPARK_SUBMIT="true")
        source = program.read_bytes()
    except (OSError, ValueError) as error:
        print(f"firesteel: {error}", file=sys.stderr)
        return 1

    install_as_pyspark()
    imports = [
        Path(name).absolute() for name in conf.listed(conf.SparkConf(), "spark.submit.pyFiles")
    ]
    folders = [path.parent if path.suffix == ".py" else path for path in imports]
    sys.path[:1] = map(str, [program.resolve().parent, *folders])
    sys.argv[:] = options.program
    return _run_as_main(source, str(program.absolute()))


def _run_as_main(source: bytes, path: str) -> int:
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = path
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        # The report starts at the program's own first frame.
        frames = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return 1
    return 0
