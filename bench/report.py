"""The results as Markdown."""

import platform
import re
from collections.abc import Iterable
from pathlib import Path

import psutil

from bench.contestants import Contestant
from bench.runner import Result, Settings
from bench.toolchain import output_of
from bench.workloads import MB, Workload

MIB = 1 << 20


def table(workload: Workload, input_bytes: int, results: list[Result]) -> str:
    """Ratios are to the first result, so above 1 is slower or larger than Firesteel."""
    subject, *peers = results
    size = f"{input_bytes / MB:,.0f} MB" if input_bytes >= MB else f"{input_bytes:,} bytes"
    agreement = "the same from every contestant" if peers else "not checked, as no peer ran"
    lines = [
        f"## {workload.title}",
        "",
        f"`{workload.name}`: {size} in; {subject.digest.lines:,} lines out, {agreement}.",
        "",
        "| Contestant | Time (s) | Ratio | Peak memory (MiB) | Ratio | Runs | Range (s) |",
        "|---|--:|--:|--:|--:|--:|--:|",
        *(row(result, subject) for result in results),
        "",
    ]
    for peer in peers:
        if (theirs := peer.seconds_without_start_up) and (ours := subject.seconds_without_start_up):
            figures = f"{ours:.3f} s against {peer.contestant.name}'s {theirs:.3f} s"
            lines += [f"Without start-up, in the last run: {figures}, {theirs / ours:.1f}x.", ""]
    if workload.memory_mib:
        limit = 1.25 * workload.memory_mib + 32
        verdict = "stays under" if subject.largest.peak_bytes < limit * MIB else "**exceeds**"
        lines += [f"Firesteel's peak {verdict} 1.25 M + 32 MiB = {limit:.0f} MiB.", ""]
    return "\n".join(lines)


def row(result: Result, subject: Result) -> str:
    own, base = result.largest, subject.largest
    memory_ratio = f"{own.peak_bytes / base.peak_bytes:.2f}x"
    if result is not subject and base.peak_is_bound:
        memory_ratio = "" if own.peak_is_bound else f"≥ {memory_ratio}"
    elif result is not subject and own.peak_is_bound:
        memory_ratio = f"≤ {memory_ratio}"
    times = [run.seconds for run in result.runs]
    cells = [
        result.contestant.name,
        f"{result.seconds:.3f}",
        f"{result.seconds / subject.seconds:.2f}x",
        f"{'≤ ' if own.peak_is_bound else ''}{own.peak_bytes / MIB:,.0f}",
        memory_ratio,
        str(len(times)),
        f"{min(times):.3f} to {max(times):.3f}" if len(times) > 1 else "",
    ]
    return f"| {' | '.join(cells)} |"


def environment(settings: Settings, peers: Iterable[Contestant]) -> str:
    memory_gib = psutil.virtual_memory().total / 2**30
    facts = [
        f"{processor()}, {psutil.cpu_count()} logical cores, {memory_gib:.0f} GiB",
        f"{platform.system()} {platform.release()}, Python {platform.python_version()}",
        f"threads for each contestant: {settings.threads}",
        output_of(settings.binary, "--version"),
        *(f"{peer.name} {peer.version()}" for peer in {p.name: p for p in peers}.values()),
    ]
    return "\n".join(["## Machine and versions", "", *(f"- {fact}" for fact in facts)])


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return model[1] if model else platform.machine()
