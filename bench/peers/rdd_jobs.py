"""PySpark programs, run unchanged by both `spark-submit` and `firesteel submit`.

Usage: rdd_jobs.py TASK INPUT OUTPUT. The file `seconds` gets the time without start-up.
"""

import sys
import time
from operator import add
from pathlib import Path
from typing import Any

from pyspark import SparkContext
from pyspark.sql import SparkSession

SALES = "id long, day date, user string, item string, kilos double, cents long, note string"


def wordcount(lines: Any) -> Any:
    words = lines.flatMap(lambda line: line.split()).map(lambda word: (word, 1))
    return words.reduceByKey(lambda a, b: a + b).map(lambda pair: f"{pair[0]}\t{pair[1]}")


def sort(lines: Any) -> Any:
    return lines.sortBy(lambda line: line)


def parse(line: str) -> tuple[str, tuple[str, int]]:
    user, item, cents = line.split(",")
    return user, (item, int(cents))


def group(lines: Any) -> Any:
    def summary(orders: Any) -> tuple[int, int]:
        return len({item for item, _ in orders}), sum(cents for _, cents in orders)

    return lines.map(parse).groupByKey().mapValues(summary)


def join(lines: Any) -> Any:
    orders = lines.map(parse)
    totals = orders.mapValues(lambda order: order[1]).reduceByKey(add)
    large = orders.join(totals).filter(lambda row: 4 * row[1][0][1] > row[1][1])
    return large.map(lambda row: (row[0], row[1][0][0]))


def pagerank(lines: Any) -> Any:
    links = lines.map(lambda line: tuple(line.split())).distinct().groupByKey().cache()
    ranks = links.mapValues(lambda _: 1.0)
    for _ in range(5):
        shares = (
            links.join(ranks).values().flatMap(lambda v: [(to, v[1] / len(v[0])) for to in v[0]])
        )
        ranks = shares.reduceByKey(add, links.getNumPartitions()).mapValues(
            lambda s: 0.15 + 0.85 * s
        )
    # The offset keeps round numbers, which are common, away from where the digits are cut.
    return ranks.mapValues(lambda rank: int(rank * 1000 + 0.314159))


def tiny(lines: Any) -> Any:
    context = lines.context
    jobs = (context.parallelize(range(100 + job)).map(lambda n: (n % 7, n)) for job in range(50))
    return context.parallelize([sorted(pairs.reduceByKey(add).collect()) for pairs in jobs])


def group_sum(context: Any, format: str, source: str) -> Any:
    reader = SparkSession(context).read
    sales = reader.csv(source, SALES, header=True) if format == "csv" else reader.parquet(source)
    totals = sales.rdd.map(lambda sale: (sale.item, sale.cents)).reduceByKey(add)
    return totals.map(lambda total: f"{total[0]}\t{total[1]}")


if __name__ == "__main__":
    task, source, output = sys.argv[1:]
    with SparkContext() as sc:
        sc.range(sc.defaultParallelism).count()
        started = time.perf_counter()
        if task.startswith("sum-"):
            group_sum(sc, task.removeprefix("sum-"), source).saveAsTextFile(output)
        else:
            globals()[task](sc.textFile(source)).saveAsTextFile(output)
        Path("seconds").write_text(str(time.perf_counter() - started))
