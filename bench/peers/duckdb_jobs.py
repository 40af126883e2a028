"""DuckDB's entries: `duckdb_jobs.py TASK INPUT OUTPUT [SETTING=VALUE]...`.

The text inputs hold no tabs, so a line is one unquoted field. Splitting it is faster than reading
each word as a column and unpivoting. A smaller read buffer makes no difference.
"""

import sys

import duckdb

LINES = """read_csv($input, columns = {'line': 'VARCHAR'}, delim = '\t', quote = '', escape = '',
    header = false, auto_detect = false)"""
ORDERS = """read_csv($input, columns = {'user': 'VARCHAR', 'item': 'VARCHAR', 'cents': 'BIGINT'},
    delim = ',', quote = '', escape = '', header = false, auto_detect = false)"""
EDGES = """read_csv($input, columns = {'page': 'UINTEGER', 'target': 'UINTEGER'}, delim = ' ',
    quote = '', escape = '', header = false, auto_detect = false)"""
ROUNDS = 5


def pagerank() -> str:
    rounds = (
        f"""ranks{done + 1} AS (SELECT target AS page, 0.15 + 0.85 * sum(share) AS rank
            FROM links JOIN (SELECT page, rank / degree AS share
                FROM ranks{done} JOIN degrees USING (page)) USING (page) GROUP BY target)"""
        for done in range(ROUNDS)
    )
    return f"""WITH links AS MATERIALIZED (SELECT DISTINCT page, target FROM {EDGES}),
        degrees AS MATERIALIZED (SELECT page, count(*) AS degree FROM links GROUP BY page),
        ranks0 AS (SELECT page, 1::DOUBLE AS rank FROM degrees), {", ".join(rounds)}
        SELECT page, floor(rank * 1000 + 0.314159)::BIGINT FROM ranks{ROUNDS}"""


QUERIES = {
    "wordcount": f"""SELECT word, count(*)
        FROM (SELECT unnest(string_split(line, ' ')) AS word FROM {LINES}) GROUP BY word""",
    "sort": f"SELECT line FROM {LINES} ORDER BY line",
    "join": f"""WITH orders AS MATERIALIZED (FROM {ORDERS}),
        totals AS (SELECT user, sum(cents)::BIGINT AS total, count(*) AS n FROM orders GROUP BY 1)
        SELECT user, item, cents FROM orders JOIN totals USING (user)
        WHERE cents * n > 2 * total""",
    "group": f"SELECT user, count(DISTINCT item), sum(cents) FROM {ORDERS} GROUP BY user",
    "distinct": f"SELECT DISTINCT user, item FROM {ORDERS}",
    "pagerank": pagerank(),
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
