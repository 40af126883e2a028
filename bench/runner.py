"""Runs one workload: makes its input, times each contestant and compares their outputs."""

import os
import shutil
import sys
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench.contestants import Contestant, Job
from bench.measure import Usage, measure
from bench.outputs import Digest
from bench.toolchain import BENCH, output_of
from bench.workloads import Workload


@dataclass(frozen=True)
class Settings:
    binary: Path
    work_dir: Path
    peers: list[str]
    threads: int
    repeat: int
    scale: float


@dataclass(frozen=True)
class Result:
    """The timed runs of one contestant on one workload."""

    contestant: Contestant
    runs: list[Usage]
    digest: Digest
    seconds_without_start_up: float | None  # where the program reports that

    @property
    def seconds(self) -> float:
        return median(run.seconds for run in self.runs)

    @property
    def largest(self) -> Usage:
        return max(self.runs, key=lambda run: run.peak_bytes)


def progress(message: str) -> None:
    print(message, file=sys.stderr)


def input_of(workload: Workload, settings: Settings) -> Path:
    """The input file, generated unless this version of the generator has already made it."""
    size = workload.size if workload.tiny else max(1, round(workload.size * settings.scale))
    version = zlib.crc32((BENCH / "generate.py").read_bytes())
    kind, _, suffix = workload.data.partition(".")
    path = settings.work_dir / f"{kind}-{size}-{version:08x}.{suffix or 'txt'}"
    if not path.exists():
        progress(f"generating {path}")
        settings.work_dir.mkdir(parents=True, exist_ok=True)
        # In a process of its own, so that this one's peak memory stays low.
        output_of(sys.executable, "-m", "bench.generate", workload.data, str(size), path)
    return path


def run_workload(workload: Workload, source: Path, settings: Settings) -> list[Result]:
    """The subject's result, then those of the selected peers. Exits if their outputs differ."""
    peers = [peer for peer in workload.peers if peer.name in settings.peers]
    results = [
        run_contestant(one, workload, source, settings) for one in [workload.subject, *peers]
    ]
    if len({result.digest for result in results}) > 1:
        digests = (f"\n  {result.contestant.name}: {result.digest}" for result in results)
        sys.exit(f"{workload.name}: the outputs differ{''.join(digests)}")
    return results


def run_contestant(
    contestant: Contestant, workload: Workload, source: Path, settings: Settings
) -> Result:
    with tempfile.TemporaryDirectory(prefix="run-", dir=settings.work_dir) as folder:
        scratch = Path(folder)
        job = Job(
            binary=settings.binary,
            input=source,
            output=scratch / "output",
            tmp=scratch / "tmp",
            threads=settings.threads,
            memory_mib=workload.memory_mib,
        )
        command = contestant.command(job)

        def run() -> Usage:
            shutil.rmtree(scratch)
            job.tmp.mkdir(parents=True)
            os.sync()
            return measure(command, cwd=scratch)

        with source.open("rb") as file, Path(os.devnull).open("wb") as nowhere:
            shutil.copyfileobj(file, nowhere)
        if contestant.runs_once:
            runs = [run()]
        else:
            run()
            runs = [run() for _ in range(settings.repeat * (10 if workload.tiny else 1))]
        own_seconds = contestant.own_seconds(job)
        result = Result(contestant, runs, workload.digest(job.output), own_seconds)
    progress(f"{workload.name}: {contestant.name} took {result.seconds:.3f} s")
    return result
