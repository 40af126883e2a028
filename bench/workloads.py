"""What is measured, and who takes part."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.contestants import (
    Contestant,
    duckdb,
    example,
    firesteel,
    gnu_sort,
    hadoop,
    plain_loop,
    polars,
    pyspark,
    shell_pipeline,
    spark,
    streaming,
    submit,
)
from bench.outputs import Digest, in_any_order, in_order, in_order_without_last_tab

MB = 10**6
SPLIT_WORDS, COUNT_LINES = r"tr ' ' '\012'", "uniq -c"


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


def in_python(task: str, title: str, data: str, size: int, loop: bool = False) -> Workload:
    """One of the PySpark programs, beside a plain loop if there is one."""
    return Workload(
        name=f"python-{task}",
        title=f"{title} in Python",
        data=data,
        size=size,
        digest=in_order if task == "sort" else in_any_order,
        subject=submit(task),
        peers=[pyspark(task), *([plain_loop(task)] if loop else [])],
    )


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
        name="streaming",
        title="Count words with tr and uniq as a Streaming job",
        data="text",
        size=100 * MB,
        digest=in_order_without_last_tab,
        subject=streaming(SPLIT_WORDS, COUNT_LINES),
        peers=[shell_pipeline(SPLIT_WORDS, COUNT_LINES)],
    ),
    Workload(
        name="job-wordcount",
        title="Count Zipf text through the job API",
        data="text",
        size=500 * MB,
        digest=in_any_order,
        subject=example("word_count"),
        peers=[hadoop("wordcount")],
    ),
    Workload(
        name="job-sort",
        title="Sort random 100-byte lines through the job API",
        data="lines",
        size=1000 * MB,
        digest=in_order,
        subject=example("total_sort"),
        peers=[hadoop("sort")],
    ),
    *(
        Workload(
            name=task,
            title=f"{title} through the Rust API",
            data=data,
            size=size,
            digest=in_any_order,
            subject=example("keyed_jobs", task),
            peers=[duckdb(task), polars(task), spark(task)],
        )
        for task, title, data, size in [
            ("join", "Join orders to their users' totals", "orders", 400 * MB),
            ("group", "Group orders by user", "orders", 400 * MB),
            ("distinct", "Find the distinct pairs of user and item", "orders", 400 * MB),
            ("pagerank", "Five rounds of PageRank", "edges", 100 * MB),
        ]
    ),
    *(
        Workload(
            name=f"sum-{format}",
            title=f"Group and sum a table in {shown} through the Rust API",
            data=f"sales.{format}",
            size=1000 * MB,
            digest=in_any_order,
            subject=example("group_sum"),
            peers=[duckdb(f"sum-{format}"), polars(f"sum-{format}")],
        )
        for format, shown in [("csv", "CSV"), ("parquet", "Parquet")]
    ),
    in_python("sum-csv", "Group and sum the rows of a CSV table", "sales.csv", 1000 * MB),
    in_python("sum-parquet", "Group and sum the rows of Parquet", "sales.parquet", 1000 * MB),
    in_python("wordcount", "Count words", "text", 100 * MB, loop=True),
    in_python("sort", "sortBy", "lines", 200 * MB, loop=True),
    in_python("group", "Parse and groupByKey", "orders", 50 * MB, loop=True),
    in_python("join", "reduceByKey, then join", "orders", 50 * MB),
    in_python("pagerank", "Five rounds of PageRank", "edges", 10 * MB),
    in_python("tiny", "Fifty tiny shuffle jobs", "text", 400),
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
