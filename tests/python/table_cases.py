"""Reads and writes small tables, and prints what came of each case as JSON.

It runs unchanged on PySpark, whose answers are in table_cases.json. To record them again:

    TZ=America/New_York spark-submit --master 'local[2]' table_cases.py > table_cases.json
"""

import gzip
import json
import re
import tempfile
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

from pyspark.sql import SparkSession

HEADER = {"header": True}
INFER = {"header": True, "inferSchema": True}
BAD_CSV = "a,b\n1,x\noops,y\n3\n4,z,extra\n"
BAD_JSON = '{"a":1,"b":"x"}\n{"a":"oops","b":"y"}\n{broken\n'

# Each is a file's text, or files by name, and then the reader's options.
CSV = {
    "plain": ("a,b\n1,\n", {}),
    "header": ('a,b\n1,""\n"x,y", z \n', HEADER),
    "header names": ("a,,A,b,b, c\n1,2,3,4,5,6\n", HEADER),
    "header only": ("a,b\n", INFER),
    "empty with schema": ("", {"schema": "a int"}),
    "blank lines": ("\n\na,b\r\n\r\n1,2\r\n  \n3,4", INFER),
    "numbers": (
        "i,l,big,d,e,mix,plus,zeros,nan\n"
        "1,3000000000,12345678901234567890,1.5,1e3,1,+1,007,NaN\n"
        "-2,1,1,2,1E-2,x,+2,010,-Inf\n",
        INFER,
    ),
    "spaced numbers": ("a,b,c\n 1,2.5 , true\n", INFER),
    "booleans": ("a,b,c\ntrue,TRUE,\nfalse,1,\n", INFER),
    "times": (
        "d,t,iso,zoned,mix,us\n"
        "2024-01-02,2024-01-02 03:04:05,2024-07-02T03:04:05.123456,2024-01-02T03:04:05Z,"
        "2024-01-02,01/02/2024\n"
        "1969-12-31,2024-01-02 03:04,2024-01-02T03:04:05.5,2024-01-02T03:04:05+02:00,"
        "2024-01-02 01:00:00,03/04/2024\n",
        INFER,
    ),
    "patterns": (
        "d,t\n31/01/2024,2 Mar 2024 01:05 PM\n",
        {**INFER, "dateFormat": "dd/MM/yyyy", "timestampFormat": "d MMM yyyy hh:mm a"},
    ),
    "time zone": ("t\n2024-01-02 03:04:05\n", {**INFER, "timeZone": "UTC"}),
    "schema": (
        "1,2,0.1,1.255,2024-1-2,2024-01-02,2024-01-02 03:04:05,True\n",
        {
            "schema": "a byte, b short, c float, d decimal(5,2), e date, f timestamp, "
            "g timestamp_ntz, h boolean"
        },
    ),
    "schema over header": ("x,y\n1,2\n", {**HEADER, "schema": "a int, b string"}),
    "null value": ('a,b\nNA,NA\n1,\n2,""\n3,"NA"\n', {**INFER, "nullValue": "NA"}),
    "escapes": ('"a\\"b","c\\\\d","e\\f",g\\h,i"j\n', {}),
    "doubled quotes": ('"a""b","c\\"\n', {"escape": '"'}),
    "no quotes": ('"a,b"\n', {"quote": ""}),
    "multi line": ('a,b\n"x\ny",2\n', {**INFER, "multiLine": True}),
    "tabs": ("a\tb\n1\t\n", {**INFER, "sep": "\\t"}),
    "long separator": ("1::a:b::3\n", {"sep": "::"}),
    "comments": ('# it"s\na,b\n#x\n1,#2\n', {**HEADER, "comment": "#"}),
    "trimmed": (
        'a , b\n 1 , "x,y" \n',
        {**INFER, "ignoreLeadingWhiteSpace": True, "ignoreTrailingWhiteSpace": True},
    ),
    "latin-1": ("né\n".encode("latin-1"), {"encoding": "ISO-8859-1"}),
    "dropped": (BAD_CSV, {**HEADER, "schema": "a int, b string", "mode": "DROPMALFORMED"}),
    "permitted": (
        BAD_CSV,
        {**HEADER, "schema": "a int, b string, _corrupt_record string", "mode": "PERMISSIVE"},
    ),
    "several files": ({"1.csv": "a\n1\n", "2.csv.gz": gzip.compress(b"a\n2.5\n")}, INFER),
    "folders": (
        {
            "y=2023/k=a%2Fb/d=2024-01-02/f=1.5/1.csv": "a\n1\n",
            "y=02/k=__HIVE_DEFAULT_PARTITION__/d=2024-01-03/f=2/1.csv": "a\n2\n",
        },
        INFER,
    ),
    "folders with schema": ({"y=07/1.csv": "1\n"}, {"schema": "y string, a int"}),
    "folders ignored": ({"y=1/1.csv": "1\n", "z/2.csv": "2\n"}, {"recursiveFileLookup": True}),
    "glob filter": ({"1.csv": "1\n", "2.txt": "2\n"}, {"pathGlobFilter": "*.csv"}),
}
JSON = {
    "plain": ('{"b":1,"a":"x\\n\\u00e9"}\n\n{"c":true,"b":2.5,"n":null}\n', {}),
    "nested": ('{"s":{"y":[1,2],"x":{"z":null}},"l":[{"a":1},{"b":"c"}],"e":[],"o":{}}\n', {}),
    "conflicts": ('{"a":1,"b":[1],"c":1.50}\n{"a":"x","b":{"k":[1,2]},"c":true}\n', {}),
    "big": ('{"a":123456789012345678901234567890,"b":1e2}\n{"a":1}\n', {}),
    "empty strings": ('{"a":"","b":"2024-01-02"}\n', {}),
    "array lines": ('[{"a":1},{"a":2}]\n{"a":3}\n', {}),
    "multi line": ('[\n {"a": 1},\n {"a": 2}\n]\n', {"multiLine": True}),
    "as strings": ('{"a":1,"b":[true]}\n', {"primitivesAsString": True}),
    "schema": (
        '{"m":{"k":1},"d":"2024-01-02","t":"2024-01-02T03:04:05Z","x":1.255,"b":"AAE=","f":"NaN"}',
        {"schema": "m map<string,int>, d date, t timestamp, x decimal(5,2), b binary, f double"},
    ),
    "dropped": (BAD_JSON, {"schema": "a int, b string", "mode": "DROPMALFORMED"}),
    "permitted": (BAD_JSON, {"mode": "PERMISSIVE"}),
    "permitted with schema": (BAD_JSON, {"schema": "a int, b string", "mode": "PERMISSIVE"}),
}
TEXT = {
    "plain": ("a\r\n\nb", {}),
    "whole": ({"1": "a\nb\n", "2": "c"}, {"wholetext": True}),
    "separator": ("a;b\n;", {"lineSep": ";"}),
    "folders": ({"_k=1/a": "x\n"}, {}),
}

MOMENT = datetime(2024, 7, 2, 3, 4, 5, 678000)
FLAT = (
    "i int, d double, f float, x decimal(6,2), b boolean, day date, t timestamp, n timestamp_ntz",
    [
        (1, 1e7, 0.1, Decimal("-0.50"), True, date(2024, 1, 2), MOMENT, MOMENT),
        (None, float("nan"), 1e-4, None, None, None, None, None),
        (-3, 100.0, float("-inf"), Decimal(12), False, date(1969, 1, 2), None, None),
    ],
)
STRINGS = ("s string, t string", [("a,b", 'c"d'), ("", None), ("e\\f", "g\\,h"), ("#é", "i\nj")])
NESTED = (
    "l array<int>, m map<string,double>, s struct<a:string,b:array<date>>, b binary",
    [([1, None], {"k": 1.0}, (None, [date(2024, 1, 2)]), b"\0\1"), (None, {}, None, None)],
)
KEYS = (
    "k string, v int",
    [(k, 1) for k in ["a/b", "..", "x=y%", "é ü", None, "a:b*?#[]{}^'\"\\", "\n"]],
)
TYPED_KEYS = ("v int, d date, t timestamp, f double", [(1, date(2024, 1, 2), MOMENT, 1.0)])
WRITES = {
    "csv flat": ("csv", FLAT, HEADER),
    "csv strings": ("csv", STRINGS, {}),
    "csv options": ("csv", STRINGS, {"sep": ";", "escape": '"', "nullValue": "NA"}),
    "csv quote all": ("csv", STRINGS, {**HEADER, "quoteAll": True}),
    "csv patterns": ("csv", FLAT, {"dateFormat": "d MMMM yy", "timestampFormat": "EEE h:mm a Z"}),
    "csv empty": ("csv", ("a int", []), HEADER),
    "csv keys": ("csv", KEYS, {"partitionBy": "k"}),
    "csv typed keys": ("csv", TYPED_KEYS, {"partitionBy": ["t", "d", "f"]}),
    "csv gzip": ("csv", STRINGS, {"compression": "gzip"}),
    "json flat": ("json", FLAT, {}),
    "json strings": ("json", STRINGS, {"ignoreNullFields": False}),
    "json nested": ("json", NESTED, {}),
    "text": ("text", ("s string", [("a",), (None,)]), {"lineSep": "|"}),
    "parquet flat": ("parquet", FLAT, {}),
    "parquet nested": ("parquet", NESTED, {"compression": "zstd"}),
    "parquet empty": ("parquet", ("a int", []), {}),
    "parquet keys": ("parquet", KEYS, {"partitionBy": "k"}),
    "parquet typed keys": ("parquet", TYPED_KEYS, {"partitionBy": ["d", "f"]}),
}


def described(frame):
    return [frame.schema.simpleString(), *sorted(map(repr, frame.rdd.collect()))]


def read(spark, folder, format, files, options):
    for name, content in (files if isinstance(files, dict) else {"data": files}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return described(spark.read.load(str(folder), format, **options))


def write(spark, folder, format, table, options):
    schema, rows = table
    frame = spark.createDataFrame(spark.sparkContext.parallelize(rows, 1), schema)
    frame.write.save(str(folder), format, **options)
    files = {}
    for path in sorted(folder.rglob("part-*")):
        name = re.sub(r"-\w{8}(-\w{4}){3}-\w{12}", "", str(path.relative_to(folder)))
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        files[name] = "" if format == "parquet" else content.decode()
    return [files, described(spark.read.parquet(str(folder)))] if format == "parquet" else files


def outcome(case, *arguments):
    with tempfile.TemporaryDirectory() as scratch:
        try:
            return case(spark, Path(scratch, "table"), *arguments)
        except Exception as error:
            return f"failed: {error}"[:300]


if __name__ == "__main__":
    spark = SparkSession.builder.getOrCreate()
    answers = {
        f"read {format} {name}": outcome(read, format, *case)
        for format, cases in {"csv": CSV, "json": JSON, "text": TEXT}.items()
        for name, case in cases.items()
    }
    answers |= {f"write {name}": outcome(write, *case) for name, case in WRITES.items()}
    lines = (f"{json.dumps(name)}: {json.dumps(answer)}" for name, answer in answers.items())
    print("{\n" + ",\n".join(lines) + "\n}")
