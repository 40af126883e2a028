"""Counts words by way of a shuffle and a Parquet file, with nothing but the package installed."""

import sys
from operator import add
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

assert Path(pyspark.__file__).is_relative_to(sys.prefix), pyspark.__file__
source, output = sys.argv[1:]
spark = SparkSession.builder.master("local[2]").getOrCreate()
words = spark.sparkContext.textFile(source).flatMap(str.split)
words.map(lambda word: (word, 1)).reduceByKey(add).toDF(["word", "total"]).write.parquet("table")
spark.read.parquet("table").rdd.map(lambda row: f"{row.word}\t{row.total}").saveAsTextFile(output)
