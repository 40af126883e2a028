"""Parquet and Arrow, between Firesteel and pyarrow, DuckDB and Polars."""

from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from firesteel.errors import Py4JJavaError

MOMENT = datetime(2024, 7, 2, 3, 4, 5, 678901)
SCHEMA = (
    "b byte, n long, f float, x decimal(20,3), s string, raw binary, ok boolean, day date, "
    "wall timestamp_ntz, l array<int>, m map<string,double>, part struct<a:string,z:array<date>>"
)
FLAT = (-1, 2**62, 0.5, Decimal("-1.250"), "é", b"\0", True, date(1, 1, 1), MOMENT)
ROWS = [(*FLAT, [1, None], {"k": 1.5}, ("a", [date.max])), (None,) * 12]


def dicts(frame):
    return [row.asDict(recursive=True) for row in frame.collect()]


@pytest.mark.parametrize("codec", ["snappy", "gzip", "zstd", "lz4", "none"])
def test_others_read_our_parquet(spark, tmp_path, codec):
    frame, out = spark.createDataFrame(ROWS, SCHEMA), tmp_path / "out"
    frame.write.parquet(out, compression=codec)
    assert pq.read_table(out).to_pylist(maps_as_pydicts="strict") == dicts(frame)
    found = duckdb.sql(f"select * from '{out}/*.parquet' order by b").fetchall()
    assert found == [tuple(row.values()) for row in dicts(frame)]


def test_others_read_our_folders(spark, tmp_path):
    rows, out = [(1, "a/b"), (2, "x=y%"), (3, None)], tmp_path / "out"
    spark.createDataFrame(rows, "n int, k string").write.partitionBy("k").parquet(out)
    table = pq.read_table(out, schema=pa.schema({"n": pa.int32(), "k": pa.string()}))
    assert sorted(tuple(row.values()) for row in table.to_pylist()) == rows
    assert duckdb.sql(f"select n, k from '{out}/*/*.parquet' order by n").fetchall() == rows


def test_we_read_the_parquet_of_others(spark, tmp_path):
    frame = spark.createDataFrame(ROWS, SCHEMA)
    table = frame.toArrow()
    pq.write_table(table, tmp_path / "pyarrow", row_group_size=1, data_page_version="2.0")
    duckdb.from_arrow(table).write_parquet(str(tmp_path / "duckdb"))
    polars.DataFrame(table.drop(["m"])).write_parquet(tmp_path / "polars")
    assert dicts(spark.read.parquet(tmp_path / "pyarrow")) == dicts(frame)
    assert dicts(spark.read.parquet(tmp_path / "duckdb")) == dicts(frame)
    unmapped = frame.select([name for name in frame.columns if name != "m"])
    assert dicts(spark.read.parquet(tmp_path / "polars")) == dicts(unmapped)


def test_int96_is_an_instant_in_any_year(spark, tmp_path):
    instant = datetime(3000, 1, 2, tzinfo=timezone.utc)
    table = pa.table({"s": ["a"], "t": [instant], "l": [[instant]]})
    pq.write_table(table, tmp_path / "t", use_deprecated_int96_timestamps=True, store_schema=False)
    frame, local = spark.read.parquet(tmp_path / "t"), instant.astimezone().replace(tzinfo=None)
    assert frame.dtypes[1:] == [("t", "timestamp"), ("l", "array<timestamp>")]
    assert frame.collect() == [("a", local, [local])]


def test_rarer_arrow_types_come_through_files_and_streams(spark, tmp_path):
    columns = {
        "u8": (pa.uint8(), 255),
        "u64": (pa.uint64(), 2**64 - 1),
        "large": (pa.large_string(), "a"),
        "keys": (pa.dictionary(pa.int8(), pa.string()), "b"),
        "fixed": (pa.binary(2), b"ab"),
        "nanos": (pa.timestamp("ns"), MOMENT),
        "span": (pa.duration("ms"), timedelta(seconds=-1.5)),
        "pair": (pa.list_(pa.int16(), 2), [1, 2]),
        "many": (pa.large_list(pa.string()), ["c"]),
    }
    table = pa.table({name: pa.array([v] * 3, kind) for name, (kind, v) in columns.items()})[1:]
    pq.write_table(table, tmp_path / "t")
    expected = [{name: value for name, (_, value) in columns.items()}] * 2
    assert dicts(spark.read.parquet(tmp_path / "t")) == expected
    assert dicts(spark.createDataFrame(table)) == expected


def test_select_reads_no_other_column(spark, tmp_path):
    path = tmp_path / "t"
    pq.write_table(pa.table({"a": [1, 2], "b": ["x", "y"]}), path)
    damaged = pq.read_metadata(path).row_group(0).column(1)
    with path.open("r+b") as file:
        file.seek(damaged.dictionary_page_offset)
        file.write(b"\xff" * damaged.total_compressed_size)
    frame = spark.read.parquet(path)
    assert (frame.count(), frame.select("a").collect()) == (2, [(1,), (2,)])
    with pytest.raises(Py4JJavaError, match="damaged"):
        frame.collect()


def test_files_with_different_columns(spark, tmp_path):
    pq.write_table(pa.table({"a": pa.array([1], pa.int32()), "s": [{"x": 1}]}), tmp_path / "1")
    pq.write_table(pa.table({"b": ["x"], "a": [2**40], "s": [{"y": 2.5}]}), tmp_path / "2")
    with pytest.raises(Py4JJavaError, match='"b" is not in the first file; set mergeSchema'):
        spark.read.parquet(tmp_path).collect()
    merged = spark.read.parquet(tmp_path, mergeSchema=True)
    assert sorted(merged.collect()) == [(1, (1, None), None), (2**40, (None, 2.5), "x")]
    assert sorted(spark.read.schema("A decimal(22,2)").parquet(tmp_path).collect())[0] == (1,)
    with pytest.raises(Py4JJavaError, match='"a" is long, and the table\'s is integer'):
        spark.read.schema("a int").parquet(tmp_path).collect()


def test_a_stream_runs_its_job_only_when_it_is_read(spark):
    rows = spark.sparkContext.range(20_000).map(lambda n: (1 // (n + 1), n)).toDF("a long, n long")
    assert duckdb.sql("select sum(n) from rows").fetchall() == [(199_990_000,)]
    failing = rows.rdd.map(lambda row: (1 // row.a,)).toDF("a long")
    reader = pa.RecordBatchReader.from_stream(failing)
    assert reader.schema.names == ["a"]
    with pytest.raises(pa.ArrowException, match="ZeroDivisionError"):
        reader.read_all()
