"""Builds and installs what the contestants need, each on first use."""

import subprocess
import sys
import sysconfig
from functools import cache
from pathlib import Path

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
PEERS = BENCH / "peers"
BUILD = ROOT / "target" / "bench"


def output_of(*command: str | Path) -> str:
    """Run a command that must succeed. Only its errors reach the terminal."""
    return subprocess.check_output(command, cwd=ROOT, text=True).strip()


def release_binary() -> Path:
    output_of("cargo", "build", "--release", "--target-dir", ROOT / "target")
    return ROOT / "target" / "release" / "firesteel"


def release_example(name: str) -> Path:
    build = ("cargo", "build", "--release", "--target-dir", ROOT / "target")
    output_of(*build, "--package", "firesteel", "--example", name)
    return ROOT / "target" / "release" / "examples" / name


@cache
def python_package() -> Path:
    """The `firesteel` command of the Python package, built from this checkout."""
    output_of(sys.executable, "-m", "pip", "--disable-pip-version-check", "install", ROOT)
    return Path(sysconfig.get_path("scripts")) / "firesteel"


@cache
def spark_home() -> Path:
    pip = (sys.executable, "-m", "pip", "--disable-pip-version-check")
    output_of(*pip, "install", "-r", BENCH / "requirements-jvm.txt")
    return Path(sysconfig.get_path("purelib")) / "pyspark"


@cache
def java_jobs() -> Path:
    """A jar of the Java programs in bench/peers."""
    classes, jar = BUILD / "classes", BUILD / "jobs.jar"
    jars = spark_home() / "jars" / "*"
    output_of("javac", "-proc:none", "-cp", jars, "-d", classes, *PEERS.glob("*.java"))
    output_of("jar", "--create", "--file", jar, "-C", classes, ".")
    return jar


def jar_version(name: str) -> str:
    """The version of one of Spark's jars, and of the Java that runs it."""
    jar = next(spark_home().glob(f"jars/{name}*.jar"))
    return f"{jar.stem.rpartition('-')[2]} on {output_of('java', '--version').splitlines()[0]}"
