"""Finds a schema from Python values, by PySpark's rules."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial, reduce
from itertools import chain, count
from typing import Any

from firesteel.errors import PySparkTypeError, PySparkValueError
from firesteel.rdd import RDD
from firesteel.sql import types
from firesteel.sql.types import ArrayType, DataType, MapType, NullType, StructField, StructType

# How far an RDD is searched for the type of a column that starts with `None`.
_SEARCHED_ROWS = 100
_ATOMS: dict[type, DataType] = {
    type(None): NullType(),
    bool: types.BooleanType(),
    int: types.LongType(),
    float: types.DoubleType(),
    str: types.StringType(),
    bytes: types.BinaryType(),
    bytearray: types.BinaryType(),
    Decimal: types.DecimalType(38, 18),
    datetime: types.TimestampType(),
    date: types.DateType(),
    timedelta: types.DayTimeIntervalType(),
}
INTEGERS = {
    kind._bits: kind()
    for kind in (types.ByteType, types.ShortType, types.IntegerType, types.LongType)
}


def of_list(records: Sequence[Any], names: Sequence[str]) -> StructType:
    """The schema that fits all the records. `names` are for those without names of their own."""
    if not records:
        raise PySparkValueError("an empty list has no schema to infer: give one")
    return _complete(_of_records(records, names))


def of_rdd(rdd: RDD[Any], names: Sequence[str], ratio: float | None) -> StructType:
    """The schema of the first record, or of a sample if `ratio` is given."""
    if ratio is not None:
        sample = rdd if ratio >= 0.99 else rdd.sample(False, ratio, seed=0)
        parts = sample.mapPartitions(lambda records: [_of_records(records, names)]).collect()
        return _complete(reduce(partial(_merge_fields, place=""), parts, StructType()))
    schema = _of_record(rdd.first(), names)
    if _unknown(schema):
        for record in rdd.take(_SEARCHED_ROWS):
            schema = _merge_fields(schema, _of_record(record, names), "")
            if not _unknown(schema):
                break
    return _complete(schema)


def of_values(values: Iterable[Any], place: str) -> DataType:
    """The type that fits all the values."""
    found: DataType = _ATOMS[type(None)]
    for value in values:
        if _ATOMS.get(type(value)) is not found:
            found = _merge(found, _of_value(value, place), place)
    return found


def _complete(schema: StructType) -> StructType:
    if not schema:
        raise PySparkValueError("the records have no values to infer a schema from: give one")
    for field in schema:
        if _unknown(field.dataType):
            raise PySparkValueError(
                f"the type of {field.name} cannot be inferred from None or empty values: "
                "give a schema"
            )
    return schema


def _unknown(kind: DataType) -> bool:
    return isinstance(kind, NullType) or any(_unknown(inner) for _, inner, _ in kind._branches())


def _of_records(records: Iterable[Any], names: Sequence[str]) -> StructType:
    schema = StructType()
    # A flat record adds nothing to one before it with the same names and types.
    seen = set()
    for record in records:
        if isinstance(record, (tuple, dict)):
            values = record.values() if isinstance(record, dict) else record
            kinds = tuple(map(type, values))
            shape = (tuple(record) if isinstance(record, dict) else type(record), kinds)
            if shape in seen:
                continue
            if all(kind in _ATOMS for kind in kinds):
                seen.add(shape)
        found = _of_record(record, names)
        schema = _merge_fields(schema, found, "") if schema else found
    return schema


def _of_record(record: Any, names: Sequence[str] = (), place: str = "") -> StructType:
    items: Iterable[tuple[str, Any]]
    if isinstance(record, (tuple, list)):
        own = getattr(record, "__fields__", None) or getattr(record, "_fields", names)
        items = zip(chain(own, map("_{}".format, count(len(own) + 1))), record, strict=False)
    elif isinstance(record, dict):
        items = sorted(record.items())
    elif hasattr(record, "__dict__"):
        items = sorted(vars(record).items())
    elif place:
        raise PySparkTypeError(f"{place} holds a {type(record).__name__}, which no column can")
    else:
        raise PySparkTypeError(
            f"a row is a tuple, list, dict, Row or object, not {type(record).__name__}: "
            "wrap each value, as in rdd.map(lambda value: (value,))"
        )
    fields = [StructField(name, _of_value(value, inside(place, name))) for name, value in items]
    return StructType(fields)


def inside(place: str, name: str) -> str:
    """How messages name a field."""
    return f"{place}.{name}" if place else name


def _of_value(value: Any, place: str) -> DataType:
    for base in type(value).__mro__:
        if base in _ATOMS:
            return _ATOMS[base]
    if isinstance(value, dict):
        return MapType(of_values(value, place), of_values(value.values(), place))
    if isinstance(value, list):
        return ArrayType(of_values(value, place))
    if isinstance(value, array):
        return ArrayType(_of_array(value), containsNull=False)
    if hasattr(value, "dtype") and hasattr(value, "tolist"):
        return _of_value(value.tolist(), place)
    return _of_record(value, place=place)


def _of_array(values: array[Any]) -> DataType:
    code = values.typecode
    if code in "fd":
        return types.FloatType() if code == "f" else types.DoubleType()
    if code in "uw":
        return types.StringType()
    return INTEGERS[min(64, values.itemsize * (16 if code.isupper() else 8))]


def _merge(a: DataType, b: DataType, place: str) -> DataType:
    match a, b:
        case (NullType(), other) | (other, NullType()):
            return other
        case StructType() as first, StructType() as second:
            return _merge_fields(first, second, place)
        case ArrayType(elementType=element), ArrayType(elementType=other):
            return a if a == b else ArrayType(_merge(element, other, place))
        case MapType(keyType=key, valueType=value), MapType() as map_:
            return MapType(_merge(key, map_.keyType, place), _merge(value, map_.valueType, place))
        case (types.StringType(), types.AtomicType()) | (types.AtomicType(), types.StringType()):
            return _ATOMS[str]
    if a != b:
        raise PySparkTypeError(
            f"{place} holds both {a.simpleString()} and {b.simpleString()} values: make them alike"
        )
    return a


def _merge_fields(a: StructType, b: StructType, place: str) -> StructType:
    # Names may repeat, so fields in the same order are matched by position.
    if a.names == b.names:
        pairs = [(x.name, x.dataType, y.dataType) for x, y in zip(a, b, strict=True)]
    else:
        others = {field.name: field.dataType for field in b}
        pairs = [(x.name, x.dataType, others.pop(x.name, NullType())) for x in a]
        pairs += [(name, kind, kind) for name, kind in others.items()]
    return StructType([StructField(n, _merge(x, y, inside(place, n))) for n, x, y in pairs])
