"""DuckDB's entries: `duckdb_jobs.py TASK INPUT OUTPUT [SETTING=VALUE]...`.

The text inputs hold no tabs, so a line is one unquoted field. Splitting it is faster than reading
each word as a column and unpivoting. A smaller read buffer makes no difference.
"""

import sys

import duckdb

LINES = """read_csv($input, columns = {'line': 'VARCHAR'}, delim = '\t', quote = '', escape = '',
    header = false, auto_detect = false)"""
QUERIES = {
    "wordcount": f"""SELECT word, count(*)
        FROM (SELECT unnest(string_split(line, ' ')) AS word FROM {LINES}) GROUP BY word""",
    "sort": f"SELECT line FROM {LINES} ORDER BY line",
    "sum-csv": "SELECT item, sum(cents) FROM read_csv($input, quote = '\"') GROUP BY item",
    "sum-parquet": "SELECT item, sum(cents) FROM read_parquet($input) GROUP BY item",
}

task, source, output, *settings = sys.argv[1:]
pairs = (setting.partition("=") for setting in settings)
connection = duckdb.connect(config={name: value for name, _, value in pairs})
connection.execute("SET enable_progress_bar = false; SET preserve_insertion_order = false")
connection.execute(
    f"COPY ({QUERIES[task]}) TO $output (HEADER false, DELIMITER '\t', QUOTE '', ESCAPE '')",
    {"input": source, "output": output},
)
