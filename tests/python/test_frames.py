"""Frames: what PySpark does in frame_cases.py, and what is Firesteel's own."""

import gc
import re
import sys
from collections import namedtuple
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import polars
import pytest
from firesteel.errors import NeedsJvmError, Py4JJavaError
from firesteel.sql import DataFrame, Row

HERE = Path(__file__).parent
BOATS = [("Vega", 4.5), ("Lyra", None)]


@pytest.fixture
def boats(sc):
    return sc.parallelize(BOATS, 2).toDF(["name", "length"])


def test_cases_print_what_they_do_on_pyspark(programs):
    printed = programs.submit_file(HERE / "frame_cases.py")
    assert printed.splitlines() == (HERE / "frame_cases.txt").read_text().splitlines()


@pytest.mark.parametrize(
    "query",
    [
        lambda df: df.groupBy("name"),
        lambda df: df.filter("length > 1"),
        lambda df: df[df.length > 1],
        lambda df: df[df.name],
        lambda df: df.name == "Vega",
        lambda df: df.select(1 + df["length"]),
        lambda df: df.select(df.name.alias("other")),
        lambda df: df.repartition(2, "name"),
        lambda df: df.toDF("filter", "length").filter("length > 1"),
        lambda df: df.sparkSession.sql("SELECT 1"),
    ],
)
def test_a_query_fails_with_the_way_out(boats, query):
    with pytest.raises(NeedsJvmError, match=r"polars\.DataFrame\(df\)"):
        query(boats)


def test_the_lines_in_the_error_work(boats):
    with pytest.raises(NeedsJvmError) as caught:
        boats.join(boats)
    to_polars, to_duckdb = re.findall("`(.*?)`", str(caught.value))
    names = {"df": boats, "duckdb": duckdb, "polars": polars}
    assert eval(to_polars, names).rows() == BOATS
    assert eval(f"{to_duckdb}.fetchall()", names) == BOATS


def test_a_polars_frame_or_a_duckdb_result_comes_back(spark, boats):
    for table in (polars.DataFrame(boats), duckdb.sql("SELECT * FROM boats")):
        frame = spark.createDataFrame(table)
        assert (frame.schema, frame.collect()) == (boats.schema, BOATS)


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([(1,), (2.5,)], "_1 is of type bigint, and cannot take the float 2.5"),
        ([(1,), (2**63,)], "_1 is of type bigint, too small for 9223372036854775808"),
        ([(1,), (2, 3)], "a row has 2 values for 1 fields"),
        ([{"a": 1}, {"a": 2, "b": 3}], "the schema has no field b"),
        ([Row(a=[Row(b=1)]), Row(a=[Row(b="x")])], "an element of a.b is of type bigint"),
        ([(Decimal(1),), (Decimal("1e20"),)], "decimal(38,18), unfit for 1E+20"),
    ],
)
def test_a_value_that_does_not_fit_an_inferred_schema_is_not_lost(sc, records, message):
    with pytest.raises(Py4JJavaError, match=re.escape(message)):
        sc.parallelize(records).toDF().collect()


def test_numbers_that_fit_are_converted(spark, sc):
    records = [(np.float64(0.5), np.int32(1), np.arange(2)), (2, 3.0, [])]
    assert repr([*map(tuple, sc.parallelize(records).toDF().collect())]) == repr(
        [(0.5, 1, [0, 1]), (2.0, 3, [])]
    )
    with pytest.raises(TypeError, match="cannot take the str 'x'"):
        spark.createDataFrame([("x",)], "a int", verifySchema=False)


def test_pandas_gets_large_integers_beside_nulls_unchanged(spark):
    assert spark.createDataFrame([2**60 + 1, None], "long").toPandas().value[0] == 2**60 + 1


def test_an_instant_in_the_repeated_hour_keeps_its_place(programs):
    source = """
        from datetime import datetime, timezone
        from pyspark.sql import SparkSession
        times = [datetime(2024, 10, 27, hour, 30, tzinfo=timezone.utc) for hour in (0, 1)]
        rows = SparkSession.builder.getOrCreate().createDataFrame(times, "timestamp").collect()
        print([row.value.hour for row in rows], [row.value.astimezone() for row in rows] == times)
    """
    programs.environment["TZ"] = "CET-1CEST,M3.5.0,M10.5.0/3"
    assert programs.submit(source) == "[2, 2] True\n"


def test_select_asks_its_source_for_just_the_columns_it_needs(spark):
    full, asked = spark.createDataFrame([(1, 2, 3)], "a int, b int, c int"), []

    def read_columns(positions):
        asked.append(positions)
        return full.select([full.columns[at] for at in positions]).rdd

    frame = DataFrame(spark, full.schema, full.rdd, read_columns)
    chosen = frame.select("c", "A", "c")
    assert repr(chosen.collect()) == "[Row(c=3, A=1, c=3)]"
    assert repr(chosen.select("a").collect()) == "[Row(a=1)]"
    assert asked == [[0, 2], [0]]
    assert frame.cache().select("b").collect() == [(2,)]
    assert len(asked) == 2


def test_rows_keep_their_names_through_a_shuffle(sc):
    rows = [Row(**{f"f{n % 100}": n, "inner": Row(n=[n])}) for n in range(500)]
    rows += [Row("a")(), Row("a", "b"), Row(), Row(1)(2), namedtuple("Pair", "a b")(1, 2)]
    shuffled = sc.parallelize(enumerate(rows), 3).sortByKey().values().cache().collect()
    assert repr(shuffled) == repr(rows)
    assert len({*shuffled[500:], *rows[500:]}) == len(set(rows[500:]))
    keyed = sc.parallelize([(Row(a=1), 1), ((1,), 2), (Row(b=1), 4)], 3)
    assert keyed.reduceByKey(int.__add__).collect() == [((1,), 7)]


def test_a_decoded_row_owns_one_reference_to_its_class(sc):
    rdd, kind = sc.parallelize([Row(counted=n) for n in range(1000)]), type(Row(counted=0))
    rdd.collect()
    gc.collect()
    before = sys.getrefcount(kind)
    rows = rdd.collect()
    assert sys.getrefcount(kind) == before + len(rows)
    del rows
    gc.collect()
    assert sys.getrefcount(kind) == before


def test_importing_loads_nothing_that_only_frames_need(programs):
    source = """
        import sys
        import firesteel
        print(*{"decimal", "numpy", "pandas", "firesteel.sql.readwriter"} & {*sys.modules})
    """
    assert programs.python(source) == "\n"
