"""`createDataFrame`, for each kind of data that it takes."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from firesteel.errors import PySparkTypeError, PySparkValueError
from firesteel.rdd import RDD
from firesteel.sql import _infer, _pandas
from firesteel.sql._conform import Conformer
from firesteel.sql.dataframe import DataFrame
from firesteel.sql.types import DataType, StructField, StructType

if TYPE_CHECKING:
    from firesteel.sql.session import Schema, SparkSession


def frame(
    session: SparkSession, data: Any, schema: Schema, ratio: float | None, verify: bool
) -> DataFrame:
    if isinstance(data, DataFrame):
        raise PySparkTypeError("the data is a DataFrame already")
    if isinstance(schema, str):
        schema = DataType.fromDDL(schema)
    records, own = _records(data)
    if isinstance(schema, DataType):
        if not isinstance(schema, StructType):
            schema = StructType([StructField("value", schema)])
            if own is None:
                records = records.mapPartitions(zip) if isinstance(records, RDD) else zip(records)
        conform = Conformer(schema, schema.names, exact=verify and own is None)
    else:
        names = _names(schema)
        if own is not None:
            found = own
        elif isinstance(records, RDD):
            found = _infer.of_rdd(records, names, ratio)
        else:
            found = _infer.of_list(records, names)
        if len(names) > len(found):
            raise PySparkValueError(f"there are {len(names)} names for {len(found)} columns")
        names += found.names[len(names) :]
        schema = StructType([*map(StructField._named, found, names)])
        conform = Conformer(found, names, inferred=True)
    if isinstance(records, RDD):
        return DataFrame(session, schema, records.mapPartitions(conform))
    return DataFrame(session, schema, session.sparkContext.parallelize(conform(records)))


def _names(given: Sequence[str] | None) -> list[str]:
    if not isinstance(given, (list, tuple, type(None))):
        raise PySparkTypeError(f"a schema is a type, a string or a list of names, not {given!r}")
    return list(given or ())


def _records(data: Any) -> tuple[Any, StructType | None]:
    """An RDD or a list, and the schema of data that has its own."""
    if isinstance(data, RDD):
        return data, None
    if _is(data, "numpy", "ndarray") and not data.dtype.names:
        data = _pandas.of_array(data)
    if _is(data, "pandas", "DataFrame"):
        return _pandas.records(data), _pandas.schema(data)
    if hasattr(data, "__arrow_c_stream__"):
        from firesteel.sql._arrow import import_stream

        schema, rows = import_stream(data)
        return rows, schema
    return list(data), None


def _is(data: object, module: str, name: str) -> bool:
    """`isinstance`, without importing a module that the program has not."""
    return isinstance(data, getattr(sys.modules.get(module), name, ()))
