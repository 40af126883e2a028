"""The engines under test. Each function gives the command by which one of them does a task."""

import platform
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.toolchain import (
    PEERS,
    jar_version,
    java_jobs,
    output_of,
    python_package,
    release_example,
    spark_home,
)

Command = list[str | Path]

RDD_JOBS = PEERS / "rdd_jobs.py"

# Splits as large as on HDFS, and a sort buffer that spills one of them once or twice.
HADOOP_SPLIT_BYTES = 128 << 20
HADOOP_SORT_MIB = 400


@dataclass(frozen=True)
class Job:
    """What a command is built from. It may write `output` as a file or as a folder of parts."""

    binary: Path
    input: Path
    output: Path
    tmp: Path
    threads: int
    memory_mib: int | None

    def budget(self, option: str) -> list[str]:
        """The option, with the memory budget in place of `{}`, if there is a budget."""
        return [option.format(self.memory_mib)] if self.memory_mib else []


def reported_seconds(job: Job) -> float | None:
    """The time without start-up, if the program wrote that into its working folder."""
    reported = job.tmp.parent / "seconds"
    return float(reported.read_text()) if reported.exists() else None


@dataclass(frozen=True)
class Contestant:
    """One engine's way to do one task. `name` is what `--peers` selects."""

    name: str
    command: Callable[[Job], Command]
    version: Callable[[], str]
    runs_once: bool = False
    own_seconds: Callable[[Job], float | None] = reported_seconds


def firesteel(*arguments: str) -> Contestant:
    def command(job: Job) -> Command:
        options = [f"--threads={job.threads}", f"--tmp-dir={job.tmp}", *job.budget("--memory={}M")]
        return [job.binary, *arguments, job.input, "-o", job.output, "--quiet", *options]

    return Contestant("firesteel", command, lambda: "")


def example(name: str, *arguments: str) -> Contestant:
    """One of the Rust API's examples, whose last arguments are input, output and threads."""

    def command(job: Job) -> Command:
        program: Command = [release_example(name), *arguments]
        return ["env", f"TMPDIR={job.tmp}", *program, job.input, job.output, str(job.threads)]

    return Contestant("firesteel", command, lambda: "")


def streaming(mapper: str, reducer: str) -> Contestant:
    def command(job: Job) -> Command:
        return [
            *(job.binary, "streaming", "-input", job.input, "-output", job.output),
            *("-mapper", mapper, "-reducer", reducer),
            *("--quiet", f"--threads={job.threads}", f"--tmp-dir={job.tmp}"),
        ]

    return Contestant("firesteel", command, lambda: "")


def submit(task: str) -> Contestant:
    def command(job: Job) -> Command:
        options = (f"--master=local[{job.threads}]", f"--tmp-dir={job.tmp}")
        return [python_package(), "submit", *options, RDD_JOBS, task, job.input, job.output]

    return Contestant("firesteel", command, lambda: "")


def pyspark(task: str) -> Contestant:
    def command(job: Job) -> Command:
        python = f"spark.pyspark.python={sys.executable}"
        return [*spark_submit(job), "--conf", python, RDD_JOBS, task, job.input, job.output]

    return Contestant("pyspark", command, lambda: jar_version("spark-core"), runs_once=True)


def plain_loop(task: str) -> Contestant:
    def command(job: Job) -> Command:
        return [sys.executable, PEERS / "loop_jobs.py", task, job.input, job.output]

    return Contestant("python", command, platform.python_version)


def shell_pipeline(mapper: str, reducer: str) -> Contestant:
    def command(job: Job) -> Command:
        script = f'{mapper} < "$1" | LC_ALL=C sort --parallel="$2" -T "$3" | {reducer} > "$4"'
        return ["sh", "-c", script, "sh", job.input, str(job.threads), job.tmp, job.output]

    return Contestant("gnu-sort", command, gnu_sort().version)


def duckdb(task: str) -> Contestant:
    def command(job: Job) -> Command:
        return [
            *(sys.executable, PEERS / "duckdb_jobs.py", task, job.input, job.output),
            *(f"threads={job.threads}", f"temp_directory={job.tmp}"),
            *job.budget("memory_limit={}MiB"),
        ]

    return Contestant("duckdb", command, lambda: package_version("duckdb"))


def polars(task: str) -> Contestant:
    def command(job: Job) -> Command:
        return [
            *("env", f"POLARS_MAX_THREADS={job.threads}"),
            *(sys.executable, PEERS / "polars_jobs.py", task, job.input, job.output),
        ]

    return Contestant("polars", command, lambda: package_version("polars"))


def gnu_sort() -> Contestant:
    def command(job: Job) -> Command:
        return [
            *("env", "LC_ALL=C", "sort", job.input, "-o", job.output, "-T", job.tmp),
            *(f"--parallel={job.threads}", *job.budget("--buffer-size={}M")),
        ]

    return Contestant("gnu-sort", command, lambda: output_of("sort", "--version").split()[3])


def spark_submit(job: Job) -> Command:
    return [
        *("env", "SPARK_LOCAL_IP=127.0.0.1", f"SPARK_HOME={spark_home()}"),
        *(spark_home() / "bin" / "spark-submit", "--master", f"local[{job.threads}]"),
        *("--driver-memory", f"{2 * job.threads}g", "--conf", "spark.ui.enabled=false"),
        *("--conf", f"spark.local.dir={job.tmp}", "--driver-java-options=-XX:+UseParallelGC"),
    ]


def spark(task: str) -> Contestant:
    def command(job: Job) -> Command:
        return [
            *spark_submit(job),
            "--class",
            "SparkJobs",
            java_jobs(),
            task,
            job.input,
            job.output,
        ]

    return Contestant("spark", command, lambda: jar_version("spark-core"), runs_once=True)


def hadoop(task: str) -> Contestant:
    def command(job: Job) -> Command:
        split_bytes = min(HADOOP_SPLIT_BYTES, job.input.stat().st_size // job.threads + 1)
        settings = {
            "hadoop.tmp.dir": job.tmp,
            "mapreduce.jobtracker.staging.root.dir": job.tmp,
            "mapreduce.local.map.tasks.maximum": job.threads,
            "mapreduce.local.reduce.tasks.maximum": job.threads,
            "mapreduce.job.reduces": job.threads,
            "mapreduce.input.fileinputformat.split.minsize": split_bytes,
            "mapreduce.input.fileinputformat.split.maxsize": split_bytes,
            "mapreduce.task.io.sort.mb": HADOOP_SORT_MIB,
            # These are shares of the heap, and in local mode all reducers have the same one.
            "mapreduce.reduce.shuffle.input.buffer.percent": 0.6 / job.threads,
            "mapreduce.reduce.input.buffer.percent": 0.6 / job.threads,
            "mapreduce.client.completion.pollinterval": 50,
            "io.file.buffer.size": 128 << 10,
        }
        return [
            *("java", f"-Xmx{2 * job.threads}g", "-XX:+UseParallelGC"),
            *("-cp", f"{java_jobs()}:{spark_home()}/jars/*", "HadoopJobs"),
            *(f"-D{name}={value}" for name, value in settings.items()),
            *(task, job.input, job.output),
        ]

    return Contestant("hadoop", command, lambda: jar_version("hadoop-client-api"), runs_once=True)


def package_version(name: str) -> str:
    # Importing the package here would raise the floor under every contestant's peak memory.
    return output_of(sys.executable, "-c", f"import {name}; print({name}.__version__)")
