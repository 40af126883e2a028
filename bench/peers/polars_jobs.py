"""Polars' entries: `polars_jobs.py TASK INPUT OUTPUT`.

The text inputs hold no tabs, so a line is one unquoted field. A streaming plan from `scan_csv` to
`sink_csv` beats `scan_lines`, the in-memory engine, `Series.sort` and `value_counts`.
"""

import sys
from collections.abc import Callable

import polars as pl

task, source, output = sys.argv[1:]
lines = pl.scan_csv(
    source, schema={"line": pl.String}, separator="\t", quote_char=None, has_header=False
)
words = lines.select(word=pl.col("line").str.split(" ").explode())
orders = pl.scan_csv(
    source,
    schema={"user": pl.String, "item": pl.String, "cents": pl.Int64},
    quote_char=None,
    has_header=False,
)
ROUNDS = 5


def join() -> pl.LazyFrame:
    totals = orders.group_by("user").agg(total=pl.sum("cents"), n=pl.len())
    is_large = pl.col("cents") * pl.col("n") > 2 * pl.col("total")
    return orders.join(totals, on="user").filter(is_large).select("user", "item", "cents")


def pagerank() -> pl.LazyFrame:
    schema = {"page": pl.UInt32, "target": pl.UInt32}
    edges = pl.scan_csv(source, schema=schema, separator=" ", quote_char=None, has_header=False)
    links = edges.unique().collect(engine="streaming").lazy()
    degrees = links.group_by("page").len().collect(engine="streaming").lazy()
    ranks = degrees.select("page", rank=1.0)
    for _ in range(ROUNDS):
        shares = ranks.join(degrees, on="page").select("page", share=pl.col("rank") / pl.col("len"))
        received = links.join(shares, on="page").group_by(page="target")
        ranks = received.agg(rank=0.15 + 0.85 * pl.sum("share")).collect(engine="streaming").lazy()
    return ranks.select("page", (pl.col("rank") * 1000 + 0.314159).cast(pl.Int64))


plans: dict[str, Callable[[], pl.LazyFrame]] = {
    "wordcount": lambda: words.group_by("word").len(),
    "sort": lambda: lines.sort("line"),
    "join": join,
    "group": lambda: orders.group_by("user").agg(pl.n_unique("item"), pl.sum("cents")),
    "distinct": lambda: orders.select("user", "item").unique(),
    "pagerank": pagerank,
    "sum-csv": lambda: pl.scan_csv(source).group_by("item").agg(pl.sum("cents")),
    "sum-parquet": lambda: pl.scan_parquet(source).group_by("item").agg(pl.sum("cents")),
}
plans[task]().sink_csv(output, separator="\t", quote_style="never", include_header=False)
