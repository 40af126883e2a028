"""Wall time and peak resident memory of one command."""

import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from bench.contestants import Command

SAMPLE_SECONDS = 0.1
MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024
QUOTED_LINES = 20


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_bytes: int
    peak_is_bound: bool  # the true peak is hidden below this process's own


def measure(command: Command, cwd: Path) -> Usage:
    """Run a command. If it fails, the error carries the last lines that it printed."""
    ended = threading.Event()
    with tempfile.TemporaryFile() as log, ThreadPoolExecutor(1) as sampler:
        tree_peak = sampler.submit(sample_descendants, ended)
        try:
            start = time.perf_counter()
            child = subprocess.Popen(
                command, cwd=cwd, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
        finally:
            ended.set()
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            log.seek(0)
            printed = b"".join(log.readlines()[-QUOTED_LINES:]).decode(errors="replace")
            raise subprocess.CalledProcessError(child.returncode, command, stderr=printed)
    peak = max(usage.ru_maxrss * MAXRSS_UNIT, tree_peak.result())
    floor = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MAXRSS_UNIT
    return Usage(seconds, peak, peak_is_bound=peak <= floor)


def sample_descendants(ended: threading.Event) -> int:
    """The largest sum of resident memory over this process's descendants, until `ended`."""
    peak = 0
    descendants: list[psutil.Process] = []
    while not ended.wait(SAMPLE_SECONDS):
        # A process counts from the sample after it is found: between fork and exec, a short-lived
        # one would count its parent's memory a second time.
        total = 0
        for process in descendants:
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
        peak = max(peak, total)
        descendants = psutil.Process().children(recursive=True)
    return peak
