"""Polars' entries: `polars_jobs.py TASK INPUT OUTPUT`.

The inputs hold no tabs, so a line is one unquoted field. A streaming plan from `scan_csv` to
`sink_csv` beats `scan_lines`, the in-memory engine, `Series.sort` and `value_counts`.
"""

import sys

import polars as pl

task, source, output = sys.argv[1:]
lines = pl.scan_csv(
    source, schema={"line": pl.String}, separator="\t", quote_char=None, has_header=False
)
plans = {
    "wordcount": lines.select(word=pl.col("line").str.split(" ").explode()).group_by("word").len(),
    "sort": lines.sort("line"),
}
plans[task].sink_csv(output, separator="\t", quote_style="never", include_header=False)
