"""`spark.read` and `frame.write`: PySpark's answers, and what is done better on purpose."""

import gzip
import json
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest
from firesteel.errors import AnalysisException, NeedsJvmError, Py4JJavaError

HERE = Path(__file__).parent
RECORDED = json.loads((HERE / "table_cases.json").read_text())
CLEAN = 'name,n\n"é, b",1\nc,2\n'
ROWS = [("é, b", 1), ("c", 2)]


@pytest.fixture(scope="module")
def answers():
    command = [sys.executable, "-m", "firesteel", "submit", "--master", "local[2]"]
    environment = {**os.environ, "TZ": "EST5EDT,M3.2.0,M11.1.0"}
    return json.loads(subprocess.check_output([*command, HERE / "table_cases.py"], env=environment))


@pytest.mark.parametrize("case", RECORDED)
def test_as_on_pyspark(answers, case):
    assert answers[case] == RECORDED[case]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("\ufeff" + CLEAN, "t.csv"),
        (CLEAN.replace("\n", "\r\n\r\n"), "t.csv"),
        (CLEAN.encode("utf-16"), "t.csv"),
        (gzip.compress(CLEAN.encode(), mtime=0), "my [é] file, (1).CSV.GZ"),
    ],
    ids=["bom", "crlf", "utf-16", "gzip"],
)
def test_csv_as_people_save_it(spark, saved, content, name):
    frame = spark.read.csv(saved(content, name), header=True, inferSchema=True)
    assert (frame.columns, frame.collect()) == (["name", "n"], ROWS)


@pytest.mark.parametrize(
    ("format", "content", "options", "message"),
    [
        ("csv", "a;b\n1;2\n", {}, "line 1: .*separated by ';'"),
        ("csv", "a,b\n1,2\n", {"sep": "\t", "header": True}, "separated by ','"),
        ("csv", "Report\n\n" + CLEAN, {"header": True}, "line 1: .*title"),
        ("csv", "Report,\n" + CLEAN, {"header": True, "schema": "a string, b string"}, "title"),
        ("csv", "Report\n" + CLEAN, {}, "line 2: .*title"),
        ("csv", CLEAN + "d\n", {}, "line 4: it has 1 field instead of 2"),
        ("csv", "1\n\n300\n", {"schema": "a byte"}, 'line 3: column "a": .*"300" as byte'),
        ("csv", "2023-02-29\n", {"schema": "a date"}, "line 1: .* as date"),
        ("csv", "1000\n", {"schema": "a decimal(5,2)"}, "line 1: .* as decimal"),
        ("csv", b"a\n\xe9\n", {}, "line 2: .*another encoding"),
        ("json", '{"a":1}\n{"a":\n', {}, "line 2: .*multiLine"),
        ("json", '{"a":1}\n{"a":1.5}\n', {"schema": "a long"}, 'line 2: column "a"'),
        ("json", '{"a":NaN}', {}, 'line 1: expected value at "NaN}"'),
        ("json", '[\n{"a":1},\n{"a":x}\n]', {"multiLine": True}, "line 3: expected value"),
        ("json", '{"a":' * 99 + "1" + "}" * 99, {}, "line 1: .*nested"),
        ("json", '{"a":1}\n'.encode("utf-16"), {}, "UTF-16"),
        ("parquet", CLEAN, {}, "does not end as Parquet"),
    ],
)
def test_bad_input_fails_with_its_place(spark, saved, format, content, options, message):
    with pytest.raises(Py4JJavaError, match=f"input.dat.*{message}"):
        spark.read.load(saved(content, "input.dat"), format, **options).collect()


def test_quoted_line_ends_and_doubled_quotes_need_no_option(spark, saved):
    notes = [f'say ""{at}""\n{at},' + "x" * 500 for at in range(10_000)]
    path = saved("id,note\n" + "".join(f'{at},"{note}"\n' for at, note in enumerate(notes)))
    frame = spark.read.csv(path, header=True, inferSchema=True)
    assert frame.rdd.getNumPartitions() == 2
    assert frame.collect() == [(at, note.replace('""', '"')) for at, note in enumerate(notes)]


def test_the_choice_of_columns_does_not_change_which_rows_are_dropped(spark, saved):
    frame = spark.read.csv(saved('1,2\n3,x\n4,"5\n6,7\n'), "a int, b int", mode="DROPMALFORMED")
    assert (frame.count(), frame.select("a").collect()) == (2, [(1,), (6,)])


def test_files_that_disagree_are_refused(spark, saved, tmp_path):
    saved("a,b\n1,2\n", "csv/1.csv"), saved("b,a\n2,1\n", "csv/2.csv")
    with pytest.raises(Py4JJavaError, match=r"2\.csv.*its header is"):
        spark.read.csv(tmp_path / "csv", header=True).collect()
    saved("1\n", "csv/old/3.csv")
    with pytest.raises(AnalysisException, match="recursiveFileLookup"):
        spark.read.csv(tmp_path / "csv")
    saved("1\n", "keys/a=1/1.csv"), saved("1\n", "keys/b=1/1.csv")
    with pytest.raises(AnalysisException, match="its folders name"):
        spark.read.csv(tmp_path / "keys")
    with pytest.raises(AnalysisException, match="does not exist"):
        spark.read.csv(tmp_path / "nothing")


def test_folders_count_from_the_path_or_the_base(spark, saved, tmp_path):
    saved("x\n", "t/y=1/m=2/f"), saved("z\n", "t/y=3/m=%C3%A9/f")
    assert spark.read.text(f"{tmp_path}/t/y=1").collect() == [("x", 2)]
    assert spark.read.text(f"file://{tmp_path}/t/y=*").collect() == [("x", "2"), ("z", "é")]
    frame = spark.read.option("basePath", tmp_path / "t").text(f"{tmp_path}/t/y=1/m=2/f")
    assert (frame.collect(), frame.select("m").collect()) == ([("x", 1, 2)], [(2,)])


def test_a_folder_wins_over_the_column_of_its_name(spark, saved, tmp_path):
    saved('{"k":1,"v":2}', "t/k=3/f")
    assert spark.read.json(tmp_path / "t").collect() == [(3, 2)]


def test_a_column_for_corrupt_records_asks_for_them(spark, saved):
    frame = spark.read.csv(saved("1\nx\n"), "a int, _corrupt_record string")
    assert frame.collect() == [(1, None), (None, "x")]


def test_an_rdd_of_lines_is_a_source(spark):
    lines = spark.sparkContext.parallelize
    assert spark.read.json(lines(['{"a":1}', '{"a":2}'], 2)).collect() == [(1,), (2,)]
    assert spark.read.csv(lines(["a", "1", "2"], 3), header=True).collect() == [("1",), ("2",)]


def test_unknown_options_and_formats_are_named(spark, saved, tmp_path):
    path = saved(CLEAN)
    with pytest.raises(ValueError, match="option headers is not supported"):
        spark.read.option("headers", True).csv(path)
    with pytest.raises(ValueError, match="allowComments other than false"):
        spark.read.json(path, allowComments=True)
    with pytest.raises(Py4JJavaError, match="Q is not one of"):
        spark.read.csv(path, dateFormat="QQ")
    with pytest.raises(NeedsJvmError, match="orc"):
        spark.read.format("orc")
    writer = spark.read.csv(path).write.partitionBy("_c1").mode("overwrite")
    with pytest.raises(ValueError, match="partitionOverwriteMode"):
        writer.option("partitionOverwriteMode", "dynamic").csv(tmp_path / "out")


def test_save_modes(spark, tmp_path):
    out = tmp_path / "out"

    def save(number, mode):
        spark.createDataFrame([(number, "k")], "n int, k string").write.parquet(out, mode, "k")
        return sorted(row.n for row in spark.read.parquet(out).collect())

    assert save(1, "append") == [1]
    with pytest.raises(AnalysisException, match="already exists"):
        save(2, None)
    assert [save(3, "ignore"), save(4, "append"), save(5, "overwrite")] == [[1], [1, 4], [5]]


def test_overwrite_keeps_the_old_table_until_the_new_is_whole(spark, tmp_path):
    out = tmp_path / "out"
    spark.createDataFrame([(1,), (0,)], "n long").write.json(out)
    rows = spark.read.json(out).rdd
    with pytest.raises(Py4JJavaError, match="ZeroDivisionError"):
        rows.map(lambda row: (1 // row.n,)).toDF("n long").write.json(out, "overwrite")
    rows.map(lambda row: (row.n + 10,)).toDF("n long").write.json(out, "overwrite")
    assert sorted(spark.read.json(out).collect()) == [(10,), (11,)]
    assert list(tmp_path.iterdir()) == [out]


def test_no_name_or_value_leaves_the_output_folder(spark, tmp_path):
    out, keys = tmp_path / "out", ["../../up", "/root", "a\0b", ".", "%2F", "x/../../y"]
    frame = spark.createDataFrame([(1, key) for key in keys * 3], ["v", "_/../k"])
    frame.coalesce(1).write.partitionBy("_/../k").csv(out)
    assert list(tmp_path.iterdir()) == [out]
    assert [path.parent.parent for path in out.rglob("part-*")] == [out] * len(keys)
    assert sorted(row[1] for row in spark.read.csv(out).collect()) == sorted(keys * 3)


@pytest.mark.parametrize("format", ["csv", "json", "parquet"])
def test_writing_loses_no_space_and_no_microsecond(spark, tmp_path, format):
    times = [datetime(1, 1, 1), datetime(1969, 1, 2, 3, 4, 5, 6), datetime.max]
    rows, schema = [(" a ", time) for time in times], "s string, t timestamp"
    writer = spark.createDataFrame(rows, schema).coalesce(1).write
    writer.save(tmp_path / "out", format, maxRecordsPerFile=2)
    assert len(list(tmp_path.glob("out/part-*"))) == 2
    assert sorted(spark.read.load(tmp_path / "out", format, schema).collect()) == rows


def test_a_column_that_the_format_cannot_hold_is_named(spark, tmp_path):
    with pytest.raises(AnalysisException, match='"l" is array<integer>, which CSV cannot hold'):
        spark.createDataFrame([([1],)], "l array<int>").write.csv(tmp_path / "out")
    assert not list(tmp_path.iterdir())
