"""Polars' entries: `polars_jobs.py TASK INPUT OUTPUT`.

The text inputs hold no tabs, so a line is one unquoted field. A streaming plan from `scan_csv` to
`sink_csv` beats `scan_lines`, the in-memory engine, `Series.sort` and `value_counts`.
"""

import sys

import polars as pl

task, source, output = sys.argv[1:]
lines = pl.scan_csv(
    source, schema={"line": pl.String}, separator="\t", quote_char=None, has_header=False
)
words = lines.select(word=pl.col("line").str.split(" ").explode())
plans = {
    "wordcount": lambda: words.group_by("word").len(),
    "sort": lambda: lines.sort("line"),
    "sum-csv": lambda: pl.scan_csv(source).group_by("item").agg(pl.sum("cents")),
    "sum-parquet": lambda: pl.scan_parquet(source).group_by("item").agg(pl.sum("cents")),
}
plans[task]().sink_csv(output, separator="\t", quote_style="never", include_header=False)
