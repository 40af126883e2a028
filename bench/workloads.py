"""What is measured, and who takes part."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.contestants import Contestant, duckdb, firesteel, gnu_sort, hadoop, polars, spark
from bench.outputs import Digest, in_any_order, in_order

MB = 10**6


@dataclass(frozen=True)
class Workload:
    """One table of the report."""

    name: str
    title: str
    data: str  # a key of generate.KINDS
    size: int
    digest: Callable[[Path], Digest]
    subject: Contestant  # what the ratios compare with
    peers: list[Contestant]
    memory_mib: int | None = None
    tiny: bool = False  # keeps its size under --scale, and runs ten times as often


WORKLOADS = [
    Workload(
        name="wordcount",
        title="Count Zipf text with a vocabulary of 1M words",
        data="text",
        size=500 * MB,
        digest=in_any_order,
        subject=firesteel("wordcount"),
        peers=[duckdb("wordcount"), polars("wordcount"), spark("wordcount"), hadoop("wordcount")],
    ),
    Workload(
        name="sort",
        title="Sort random 100-byte lines",
        data="lines",
        size=1000 * MB,
        digest=in_order,
        subject=firesteel("sort"),
        peers=[duckdb("sort"), polars("sort"), gnu_sort(), spark("sort"), hadoop("sort")],
    ),
    Workload(
        name="sort-urls",
        title="Sort URLs with long common prefixes",
        data="urls",
        size=500 * MB,
        digest=in_order,
        subject=firesteel("sort"),
        peers=[duckdb("sort"), polars("sort"), gnu_sort()],
    ),
    Workload(
        name="sort-spill",
        title="Sort random 100-byte lines in 256 MiB",
        data="lines",
        size=1000 * MB,
        digest=in_order,
        subject=firesteel("sort"),
        peers=[duckdb("sort"), gnu_sort()],
        memory_mib=256,
    ),
    Workload(
        name="tiny",
        title="Count a few lines",
        data="text",
        size=400,
        digest=in_any_order,
        subject=firesteel("wordcount"),
        peers=[duckdb("wordcount"), polars("wordcount")],
        tiny=True,
    ),
]
