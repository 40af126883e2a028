"""Tables on S3 and on HDFS."""

from doors import submit
from test_storage import place  # noqa: F401


def test_a_table_is_read_written_by_folder_and_overwritten_from_itself(place, tmp_path):  # noqa: F811
    rows = (b'%d,%d,"two\n%s"\n' % (n, n % 2, b"x" * 300) for n in range(20_000))
    place.put({"in.csv": b"n,_odd,note\n" + b"".join(rows)})
    program = """
        from pyspark.sql import SparkSession
        spark, [root] = SparkSession(sc), arguments
        frame = spark.read.csv(f"{root}/in.csv", header=True, inferSchema=True)
        frame.write.partitionBy("_odd").parquet(f"{root}/t")
        frame.write.partitionBy("_odd").parquet(f"{root}/t", mode="append")
        odd = spark.read.option("basePath", f"{root}/t").parquet(f"{root}/t/_odd=1")
        print(frame.rdd.getNumPartitions(), odd.select("_odd").rdd.keys().sum())
        spark.read.parquet(f"{root}/t").select("_odd", "n").write.json(f"{root}/t", "overwrite")
        print(spark.read.json(f"{root}/t").rdd.values().sum())
    """
    printed = submit(tmp_path, program, place.url, conf=place.properties)
    assert printed.split() == ["2", "20000", str(2 * sum(range(20_000)))]
    assert not [name for name in place.files() if name.endswith(".parquet")]
