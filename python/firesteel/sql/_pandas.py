"""To and from pandas, a column at a time. This needs no pyarrow."""

from __future__ import annotations

from typing import Any

from firesteel.sql import _infer, types
from firesteel.sql._row import _create_row, plain
from firesteel.sql.types import DataType, Row, StructField, StructType

_DTYPES: dict[type[DataType], str] = {
    types.BooleanType: "bool",
    types.ByteType: "int8",
    types.ShortType: "int16",
    types.IntegerType: "int32",
    types.LongType: "int64",
    types.FloatType: "float32",
    types.DoubleType: "float64",
    types.TimestampType: "datetime64[us]",
    types.TimestampNTZType: "datetime64[us]",
    types.DayTimeIntervalType: "timedelta64[us]",
}


def to_pandas(schema: StructType, rows: list[Row]) -> Any:
    import pandas

    columns = zip(*rows, strict=True) if rows else [()] * len(schema)
    series = (
        pandas.Series(_cells(field.dataType, values), dtype=_dtype(field.dataType, values))
        for field, values in zip(schema, columns, strict=True)
    )
    # Names may repeat, so they are set last.
    frame = pandas.DataFrame(dict(enumerate(series)), index=range(len(rows)))
    return frame.set_axis(schema.names, axis="columns")


def _cells(kind: DataType, values: tuple[Any, ...]) -> list[Any]:
    return list(values if isinstance(kind, types.AtomicType) else map(plain, values))


def _dtype(kind: DataType, values: tuple[Any, ...]) -> str | None:
    if isinstance(kind, types.IntegralType) and None in values:
        # PySpark makes floats of these, which is kept unless it would change a number.
        exact = all(value is None or float(value) == value for value in values)
        return "float64" if exact else "Int64"
    if isinstance(kind, types.BooleanType) and None in values:
        return "object"
    return None if isinstance(kind, types.StringType) else _DTYPES.get(type(kind), "object")


def records(frame: Any) -> list[tuple[Any, ...]]:
    """The rows, with `None` for all that pandas counts as missing."""
    return list(zip(*(_values(series) for _, series in frame.items()), strict=True))


def schema(frame: Any) -> StructType:
    return StructType([StructField(str(name), _type(series)) for name, series in frame.items()])


def _values(series: Any) -> list[Any]:
    values: list[Any] = series.astype(object).where(series.notna(), None).tolist()
    return values


def _type(series: Any) -> DataType:
    match series.dtype.kind:
        case "b":
            return types.BooleanType()
        case "i":
            return _infer.INTEGERS[8 * series.dtype.itemsize]
        case "u":
            return types.LongType()
        case "f":
            return types.DoubleType() if series.dtype.itemsize > 4 else types.FloatType()
    return _infer.of_values(map(_as_struct, _values(series)), str(series.name))


def _as_struct(value: Any) -> Any:
    """In a pandas frame, a dict with names for keys counts as a row."""
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return _create_row(value, map(_as_struct, value.values()))
    return [*map(_as_struct, value)] if isinstance(value, list) else value


def of_array(array: Any) -> Any:
    """The pandas frame of a NumPy array, with the names that PySpark gives its columns."""
    import pandas

    frame = pandas.DataFrame(array)
    return frame.rename(columns=lambda at: "value" if frame.shape[1] == 1 else f"_{at + 1}")
