"""Prints what frames do in many cases. It runs on PySpark as it does here.

`compare-with-pyspark` checks that frame_cases.txt is what PySpark prints.
"""

import contextlib
import io
import os
import time
from array import array
from collections import namedtuple
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import Row, SparkSession, SQLContext
from pyspark.sql import types as t
from pyspark.sql.functions import col

os.environ["TZ"] = "UTC"
time.tzset()
spark = SparkSession.builder.config("spark.sql.session.timeZone", "UTC").getOrCreate()
sc, create = spark.sparkContext, spark.createDataFrame
Point = namedtuple("Point", "x y")


class Boat:
    def __init__(self, name, length):
        self.name, self.length = name, length


def case(name, action):
    """Prints what `action` prints and gives, or the kind of its error."""
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            if (result := action()) is not None:
                print(result)
    except (AnalysisException, AssertionError, AttributeError, LookupError, TypeError, ValueError):
        printed.write("refused")
    for line in printed.getvalue().splitlines():
        print(f"case {name}: {line}$")


def whole(frame):
    return f"{frame.schema!r} {frame.collect()}"


def described(kind):
    struct = t.StructType().add("c", kind)
    assert t.StructType.fromJson(struct.jsonValue()) == struct
    return f"{kind!r} {kind.simpleString()} {kind.json()} {kind.typeName()} {struct.toDDL()}"


for ddl in [
    *("int", "BIGINT", "tinyint", "short", "real", "double", "boolean", "binary", "date", "void"),
    *(
        "timestamp",
        "timestamp_ntz",
        "decimal",
        "DECIMAL(7, 2)",
        "numeric(5)",
        "interval day to second",
    ),
    *("array<map<string, array<long>>>", "struct<a: int, `b c` struct<d:string>>", "struct<>"),
    *("a int", "date date, int: string", "a INT NOT NULL COMMENT 'it\\'s', `x``y` array<date>"),
    *("a", "a int,", "a int b", "array<int", "map<int>", "a strng", "1a int"),
]:
    case(f"ddl {ddl}", lambda ddl=ddl: described(t.DataType.fromDDL(ddl)))

struct = t.StructType().add("a", "integer", False).add(t.StructField("b", t.StringType()))
case("struct", lambda: (struct.names, len(struct), struct["b"], struct[0], struct[:1], [*struct]))
case("struct nullable", struct.toNullable)
case("struct missing", lambda: struct["c"])
case("type not called", lambda: t.StructField("a", t.StringType))

row = Row(name="Ola", count=2, inner=Row(_a=[Row(b=1)]))
case("row", lambda: (row, row.name, row["count"], row[-1]._a, row[:2], "name" in row, "Ola" in row))
case("row count", lambda: row.count(2))
case("row dict", lambda: (row.asDict(), row.asDict(True), row == tuple(row)))
case("row missing", lambda: (hasattr(row, "other"), row["other"]))
case("row names", lambda: (Row("a", "a b", "a"), Row("a", "a b", "a")(1, 2, 3).a, Row()))

EVERY_KIND = {
    "flag": [True, False, None],
    "whole": [-(2**63), 7, None],
    "real": [1e7, 0.00012, None],
    "text": ["a\tb\n", "日本語 and rather more than fits", None],
    "raw": [b"\x00\xff", bytearray(b"a"), None],
    "exact": [Decimal("1.5"), Decimal("-1e-19"), None],
    "day": [date(2024, 2, 29), date(1, 1, 1), None],
    "time": [
        datetime(2024, 1, 2, 3, 4, 5, 600),
        datetime(1960, 1, 1, tzinfo=timezone(timedelta(hours=2))),
        None,
    ],
    "span": [timedelta(1, 3723, 500000), -timedelta(seconds=1), None],
    "items": [[1, None], [], None],
    "table": [{"k": 1.0}, {}, None],
    "point": [Point(1, "a"), Point(None, "b"), None],
}
every = create(list(zip(*EVERY_KIND.values(), strict=True)), list(EVERY_KIND))
case("every", lambda: (every, every.dtypes, every.columns, every.count(), whole(every)))
case("every schema", every.printSchema)
case("every schema 1", lambda: every.printSchema(1))
for options in [(), (1, False), (2, 3), (0,), (2, 8, True), (5, False, True)]:
    case(f"show {options}", lambda options=options: every.show(*options))
case("show none", lambda: create([], "a int").show())
case("show none vertical", lambda: create([], "a int").show(vertical=True))
numbers = [0.1, -0.0, 1 / 3, 9999999.0, 1.5e300, 1.25e8, 0.001, float("nan"), -float("inf")]
case("show numbers", lambda: create([(x, x) for x in numbers], "d double, f float").show(20, 0))

for name, (data, *schema) in {
    "tuples": ([(1, "a"), (2, None)],),
    "lists": ([[1, "a"]], ["n"]),
    "rows": ([Row(b=1, a=2.0)],),
    "rows renamed": ([Row(b=1, a=2.0)], ("x", "y")),
    "same names": ([("a", "b")], ["x", "x"]),
    "named tuples": ([Point(1, [Point(2, 3)])],),
    "objects": ([Boat("Vega", 4.5)],),
    "dicts": ([{"b": 1, "a": "x"}, {"b": 2}],),
    "dicts renamed": ([{"b": 1, "a": "x"}], ["p", "q"]),
    "dicts with schema": ([{"b": 1, "z": 0}], "a string, b int"),
    "late type": ([(None, []), (1, [None]), (2, ["a"])],),
    "no type": ([(None,)],),
    "nothing": ([],),
    "nothing with schema": ([], "a int"),
    "scalars": ([1, 2],),
    "scalars with type": ([1, None], "int"),
    "arrays": ([(array("i", [1]), array("d", [2]), array("B", [3]), array("f", [0.1]))],),
    "set": ([({1},)],),
    "too many names": ([(1,)], ["a", "b"]),
    "as text": ([(1, True, 2.5)], "a string, b string, c string"),
    "narrowed": ([(0.1, Decimal("2.345"), datetime(2020, 1, 2, 3))], "f float, d dec(4,2), e date"),
    "no zone": ([(datetime(2020, 1, 2, 3),)], "t timestamp_ntz"),
    "nested": ([((1, {"k": (2,)}),)], "s struct<a:int, m:map<string,array<short>>>"),
    "not null": ([(1,)], "a int not null"),
}.items():
    case(f"list {name}", lambda data=data, schema=schema: whole(create(data, *schema)))
    case(f"rdd {name}", lambda data=data, schema=schema: whole(sc.parallelize(data).toDF(*schema)))

for name, (data, *schema) in {
    "more keys": ([{"b": 1}, {"a": "x"}],),
    "text and number": ([(1,), ("a",), (True,)],),
    "int and float": ([(1,), (2.0,)],),
    "mixed list": ([([1, 2.0],)],),
    "int for double": ([(1,)], "a double"),
    "text for int": ([("1",)], "a int"),
    "bool for int": ([(True,)], "a int"),
    "too large": ([(128,)], "a byte"),
    "null": ([(None,)], "a int not null"),
    "null key": ([({None: 1},)], "a map<int,int>"),
    "short row": ([(1,)], "a int, b int"),
    "scalar row": ([1], "a int"),
    "generator": (((n, n * n) for n in range(2)),),
}.items():
    case(name, lambda data=data, schema=schema: whole(create(data, *schema)))

case("sampled", lambda: whole(sc.parallelize([{"a": 1}, {"b": "x"}], 3).toDF(sampleRatio=1.0)))
case("partitions", lambda: sc.parallelize([(1,)], 3).toDF().rdd.getNumPartitions())
case("context", lambda: whole(SQLContext(sc).createDataFrame([(1,)])))

people = create(
    [("Ola", 31, (1, 2), 0), ("Bea", None, None, 1)],
    "name string not null, age int, at struct<x:int not null, y:int>, `a.b` int",
)
for names in [
    *(["age", "name"], [["age"]], ["*"], ["NAME", "name"], [], ["at.x", "at.*"], ["`a.b`"]),
    *([people.age, people["name"], col("at"), people[0]], ["other"], ["a.b"], ["at.z"]),
]:
    case(f"select {len(names)}", lambda names=names: whole(people.select(*names)))
case("select twice", lambda: whole(people.select("at", "age", "name")[["name", "at.y"]]))
case("select ambiguous", lambda: people.toDF(*"aAbc").select("a"))
case("few", lambda: (people.take(1), people.first(), people.head(), people.head(1)))
case("empty", lambda: (people.isEmpty(), create([], "a int").first(), people.select().count()))
case("renamed", lambda: whole(people.toDF(*"abcd").coalesce(1).cache()))
case("no attribute", lambda: people.other)


def described_pandas(frame):
    return f"{[kind.kind for kind in frame.dtypes]} {frame.to_dict('split')}"


small = create(
    [(1, 2, 0.5, True, "a"), (3, None, 1.5, False, "b")],
    "a int, b int, c float, d boolean, e string",
)
case(
    "to pandas", lambda: (described_pandas(small.toPandas()), [*map(str, small.toPandas().dtypes)])
)
case("to pandas empty", lambda: described_pandas(create([], small.schema).toPandas()))
others = every.select("flag", "raw", "day", "time", "span", "table", "point")
case("to pandas others", lambda: described_pandas(others.toPandas()))
source = pd.DataFrame(
    {
        "i": np.array([1, 2], "int32"),
        "n": pd.array([1, None], "Int64"),
        "f": [0.5, np.nan],
        "s": ["a", None],
        "b": [True, False],
        "t": pd.to_datetime(["2024-01-02 03:04:05", None]),
        "z": pd.to_datetime(["2024-01-02T00:00+02:00"] * 2),
        "d": [date(2024, 1, 2), None],
        "p": pd.to_timedelta(["1h", None]),
        "l": [[1], [2, 3]],
        "c": pd.Categorical(["x", "y"]),
    }
)
case("from pandas", lambda: whole(create(source)))
case("from pandas named", lambda: whole(create(source[["i", "s"]], ["a", "b"])))
case("from pandas typed", lambda: whole(create(source[["i", "n"]], "a double, b int")))
case("from pandas gaps", lambda: whole(create(pd.DataFrame({"a": [1, None]}), "a int")))
case("from pandas dicts", lambda: whole(create(pd.DataFrame({"a": [{"k": 1, "l": "x"}]}))))
case("from numpy", lambda: (whole(create(np.eye(2))), whole(create(np.arange(2, dtype="int16")))))
case("to arrow", lambda: (every.toArrow().schema.types, every.toArrow().to_pylist()[1:]))
case("from arrow", lambda: whole(create(every.toArrow())))
case("from arrow typed", lambda: whole(create(pa.table({"a": [1, None]}), "a int")))
