"""Turns records into rows that are true to a schema, so that writers can trust them."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal, InvalidOperation
from typing import Any, NoReturn

from firesteel.errors import PySparkTypeError, PySparkValueError
from firesteel.sql import types
from firesteel.sql._infer import inside
from firesteel.sql._row import row_type
from firesteel.sql.types import DataType, Row, StructType

Convert = Callable[[Any], Any]


@dataclass(frozen=True)
class Conformer:
    """Where Spark would put a null for a value that does not fit, or drop it, this fails."""

    schema: StructType
    # What the rows call the schema's fields.
    names: Sequence[str]
    # Whether only the Python types that PySpark verifies will do, and not an `int` for a `double`.
    exact: bool = False
    # Whether the schema is a guess, so that a key which it lacks was not left out on purpose.
    inferred: bool = False

    def __call__(self, records: Iterable[Any]) -> Iterable[Row]:
        return map(self._struct(self.schema, self.names, ""), records)

    def _struct(self, schema: StructType, names: Sequence[str], place: str) -> Convert:
        new, kind, keys = tuple.__new__, row_type(tuple(names)), schema.names
        known = set(keys)
        fields = [self._value(f.dataType, f.nullable, inside(place, f.name)) for f in schema]

        def convert(record: Any) -> Row:
            if not isinstance(record, (tuple, list)):
                items = record if isinstance(record, dict) else getattr(record, "__dict__", None)
                if items is None:
                    self._refuse(record, schema, place or "a row")
                if self.inferred and not items.keys() <= known:
                    extra = inside(place, next(key for key in items if key not in known))
                    raise PySparkValueError(f"the schema has no field {extra}{self._advice()}")
                record = [*map(items.get, keys)]
            elif len(record) != len(fields):
                raise PySparkValueError(
                    f"{place or 'a row'} has {len(record)} values for {len(fields)} fields: "
                    f"{_brief(record)}"
                )
            return new(kind, [field(value) for field, value in zip(fields, record)])  # noqa: B905

        return convert

    def _value(self, kind: DataType, nullable: bool, place: str) -> Convert:
        accepted, change = self._rule(kind, place)

        def convert(value: Any) -> Any:
            if type(value) not in accepted:
                if value is None:
                    if nullable:
                        return None
                    raise PySparkValueError(f"{place} cannot be None")
                if accepted:
                    value = self._coerce(value, kind, accepted, place)
            return change(value) if change else value

        return convert

    def _rule(self, kind: DataType, place: str) -> tuple[tuple[type, ...], Convert | None]:
        """The Python types that a column takes, if it is particular, and what is done to them."""
        match kind:
            case types.StringType():
                return (str,), None
            case types.BooleanType():
                return (bool,), None
            case types.IntegralType():
                return (int,), _in_range(kind, place)
            case types.DoubleType():
                return (float,), None
            case types.FloatType():
                return (float,), lambda number: array("f", [number])[0]
            case types.DecimalType():
                return (Decimal,), _rounded(kind, place)
            case types.BinaryType():
                return (bytes, bytearray), bytes
            case types.DateType():
                return (date, datetime), lambda day: date.fromordinal(day.toordinal())
            case types.TimestampType():
                return (datetime,), _local
            case types.TimestampNTZType():
                return (datetime,), lambda time: datetime.combine(time, time.time())
            case types.DayTimeIntervalType():
                return (timedelta,), lambda span: timedelta(
                    span.days, span.seconds, span.microseconds
                )
            case types.ArrayType():
                element = self._value(kind.elementType, kind.containsNull, f"an element of {place}")
                return (list, tuple, array), lambda values: [*map(element, values)]
            case types.MapType():
                key = self._value(kind.keyType, False, f"a key of {place}")
                value = self._value(kind.valueType, kind.valueContainsNull, f"a value of {place}")
                return (dict,), lambda items: {key(k): value(v) for k, v in items.items()}
            case StructType():
                return (), self._struct(kind, kind.names, place)
        return (), lambda value: self._refuse(value, kind, place)

    def _coerce(self, value: Any, kind: DataType, accepted: tuple[type, ...], place: str) -> Any:
        if isinstance(kind, types.StringType):
            return str(value).lower() if isinstance(value, bool) else str(value)
        if not self.exact:
            # NumPy's scalars and arrays.
            plain = value.tolist() if hasattr(value, "tolist") else value
            if type(plain) is int and accepted[0] in (float, Decimal):
                return accepted[0](plain)
            # pandas makes floats of whole numbers that have gaps.
            if type(plain) is float and accepted[0] is int and plain.is_integer():
                return int(plain)
            if isinstance(plain, accepted) and isinstance(plain, bool) == (bool in accepted):
                return accepted[0](plain) if isinstance(plain, (int, float)) else plain
        self._refuse(value, kind, place)

    def _refuse(self, value: Any, kind: DataType, place: str) -> NoReturn:
        raise PySparkTypeError(
            f"{place} is of type {kind.simpleString()}, and cannot take the "
            f"{type(value).__name__} {_brief(value)}{self._advice()}"
        )

    def _advice(self) -> str:
        return ". The schema was inferred: give one that fits all rows" if self.inferred else ""


def _brief(value: Any) -> str:
    import reprlib

    return reprlib.repr(value)


def _in_range(kind: types.IntegralType, place: str) -> Convert:
    end = 1 << (kind._bits - 1)
    least = -end

    def check(number: int) -> int:
        if least <= number < end:
            return number
        raise PySparkValueError(f"{place} is of type {kind.simpleString()}, too small for {number}")

    return check


def _rounded(kind: types.DecimalType, place: str) -> Convert:
    context, step = Context(kind.precision, ROUND_HALF_UP), Decimal(f"1e{-kind.scale}")

    def quantize(number: Decimal) -> Decimal:
        try:
            if number.is_finite():
                return context.plus(context.quantize(number, step))
        except InvalidOperation:
            pass
        raise PySparkValueError(f"{place} is of type {kind.simpleString()}, unfit for {number}")

    return quantize


def _local(time: datetime) -> datetime:
    if time.tzinfo is None:
        return datetime.combine(time, time.time())
    # Only this way marks the hour that a change of clocks repeats.
    whole = datetime.fromtimestamp(time.replace(microsecond=0).timestamp())
    return whole.replace(microsecond=time.microsecond)
