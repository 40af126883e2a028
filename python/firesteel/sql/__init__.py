"""The part of `pyspark.sql` that RDD programs go through. Other names fail when they are used."""

from typing import Any

from firesteel.errors import placeholder
from firesteel.sql.session import DataFrame, SparkSession, SQLContext
from firesteel.sql.types import Row

__all__ = ["DataFrame", "HiveContext", "Row", "SQLContext", "SparkSession"]

HiveContext = SQLContext


def __getattr__(name: str) -> Any:
    # `from pyspark.sql import functions` imports the module if this fails.
    if name == "functions":
        raise AttributeError(name)
    return placeholder("pyspark.sql", name)
