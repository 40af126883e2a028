"""Builds and installs what the contestants need, each on first use."""

import os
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


def cargo_build(*arguments: str) -> Path:
    """Builds with the benchmark's profile, and gives the folder of the results."""
    profile = os.environ.get("BENCH_PROFILE", "release")
    # One set of features for the command and the examples, so that nothing is built twice.
    build = ("cargo", "build", "--profile", profile, "--features", "firesteel/parquet")
    output_of(*build, "--target-dir", ROOT / "target", *arguments)
    return ROOT / "target" / ("debug" if profile == "dev" else profile)


def release_binary() -> Path:
    return cargo_build() / "firesteel"


def release_example(name: str) -> Path:
    return cargo_build("--example", name) / "examples" / name


@cache
def python_package() -> Path:
    """The `firesteel` command of the Python package, built from this checkout or handed in."""
    pip = (sys.executable, "-m", "pip", "--disable-pip-version-check")
    wheel = os.environ.get("BENCH_WHEEL")
    output_of(*pip, "install", "--force-reinstall", Path(wheel).resolve() if wheel else ROOT)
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
