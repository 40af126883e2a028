"""The part of `pyspark.sql` that RDD programs go through. Other names fail when they are used."""

from typing import Any

from firesteel.errors import placeholder
from firesteel.sql.column import Column
from firesteel.sql.dataframe import DataFrame
from firesteel.sql.session import SparkSession, SQLContext
from firesteel.sql.types import Row

__all__ = ["Column", "DataFrame", "HiveContext", "Row", "SQLContext", "SparkSession"]

HiveContext = SQLContext


def __getattr__(name: str) -> Any:
    # `from pyspark.sql import functions` imports the module if this fails.
    if name in ("functions", "readwriter"):
        raise AttributeError(name)
    if name in ("DataFrameReader", "DataFrameWriter"):
        from firesteel.sql import readwriter

        return getattr(readwriter, name)
    return placeholder("pyspark.sql", name)
