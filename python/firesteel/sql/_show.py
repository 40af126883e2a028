"""Schemas and rows as Spark prints them."""

import math
from array import array
from collections.abc import Iterator, Sequence
from datetime import timedelta
from decimal import Decimal
from typing import Any
from unicodedata import east_asian_width

from firesteel.sql import types
from firesteel.sql.types import DataType, Row, StructType

_ESCAPES = {
    ord(raw): f"\\{letter}" for raw, letter in zip("\n\r\t\f\b\v\a", "nrtfbva", strict=True)
}
_NARROWEST = 3


def tree(schema: StructType, depth: int) -> str:
    """The types down to `depth`, or all if that is not positive."""

    def lines(kind: DataType, level: int) -> Iterator[str]:
        for label, inner, nulls in kind._branches():
            name = inner.jsonValue() if isinstance(inner, types.AtomicType) else inner.typeName()
            yield f" |{'    |' * (level - 1)}-- {label.translate(_ESCAPES)}: {name}{nulls}\n"
            if level != depth:
                yield from lines(inner, level + 1)

    return "".join(["root\n", *lines(schema, 1)])


def table(schema: StructType, rows: list[Row], most: int, truncate: int, vertical: bool) -> str:
    """The first `most` rows, with cells cut to `truncate` characters if that is positive."""
    names = [name.translate(_ESCAPES) for name in schema.names]
    cells = [[_cut(text, truncate) for text in _texts(row, schema)] for row in rows[:most]]
    text = _records(names, cells) if vertical else _grid(names, cells, to_the_right=truncate > 0)
    if len(rows) > most:
        return f"{text}only showing top {most} {'row' if most == 1 else 'rows'}"
    return "(0 rows)" if vertical and not cells else text


def _grid(names: list[str], cells: list[list[str]], to_the_right: bool) -> str:
    widths = [_widest(column) for column in zip(names, *cells, strict=True)]

    def line(row: list[str]) -> str:
        padded = (_pad(*cell, to_the_right) for cell in zip(row, widths, strict=True))
        return f"|{'|'.join(padded)}|\n"

    rule = f"+{'+'.join('-' * width for width in widths)}+\n"
    return "".join([rule, line(names), rule, *map(line, cells), rule])


def _records(names: list[str], cells: list[list[str]]) -> str:
    left, right = _widest(names), _widest([cell for row in cells for cell in row])
    lines = []
    for at, row in enumerate(cells):
        lines.append(f"-RECORD {at}".ljust(left + right + 5, "-"))
        pairs = zip(names, row, strict=True)
        lines += [f" {_pad(name, left)} | {_pad(cell, right)} " for name, cell in pairs]
    return "".join(f"{line}\n" for line in lines)


def _cut(text: str, most: int) -> str:
    text = text.translate(_ESCAPES)
    if most <= 0 or len(text) <= most:
        return text
    return text[:most] if most < 4 else f"{text[: most - 3]}..."


def _width(text: str) -> int:
    return len(text) + sum(east_asian_width(letter) in "WF" for letter in text)


def _widest(texts: Sequence[str]) -> int:
    return max([_NARROWEST, *map(_width, texts)])


def _pad(text: str, width: int, to_the_right: bool = False) -> str:
    space = " " * (width - _width(text))
    return space + text if to_the_right else text + space


def _texts(row: Row, schema: StructType) -> list[str]:
    return [_text(value, field.dataType) for value, field in zip(row, schema, strict=True)]


def _text(value: Any, kind: DataType) -> str:
    if value is None:
        return "NULL"
    match kind:
        case StructType():
            return f"{{{', '.join(_texts(value, kind))}}}"
        case types.ArrayType():
            return f"[{', '.join(_text(item, kind.elementType) for item in value)}]"
        case types.MapType():
            entries = (
                f"{_text(key, kind.keyType)} -> {_text(item, kind.valueType)}"
                for key, item in value.items()
            )
            return f"{{{', '.join(entries)}}}"
        case types.BooleanType():
            return str(value).lower()
        case types.BinaryType():
            return f"[{value.hex(' ').upper()}]"
        case types.DoubleType():
            return _as_java(value)
        case types.FloatType():
            shorter = (float(f"{value:.{digits}e}") for digits in range(1, 9))
            return _as_java(next((x for x in shorter if array("f", [x])[0] == value), value))
        case types.DecimalType():
            return f"{value:f}"
        case types.TimestampType() | types.TimestampNTZType():
            return f"{value.isoformat(' ', 'seconds')}{_fraction(value.microsecond)}"
        case types.DayTimeIntervalType():
            return _interval(value)
    return str(value)


def _as_java(number: float) -> str:
    if not math.isfinite(number):
        return str(Decimal(number))
    if number == 0 or 1e-3 <= abs(number) < 1e7:
        return repr(number)
    digits, exponent = f"{Decimal(repr(number)):e}".split("e")
    whole, _, fraction = digits.partition(".")
    return f"{whole}.{fraction.rstrip('0') or '0'}E{int(exponent)}"


def _fraction(microseconds: int) -> str:
    return f".{microseconds:06}".rstrip("0").rstrip(".")


def _interval(span: timedelta) -> str:
    sign, span = "-" if span < timedelta() else "", abs(span)
    clock = f"{span.seconds // 3600:02}:{span.seconds // 60 % 60:02}:{span.seconds % 60:02}"
    return f"INTERVAL '{sign}{span.days} {clock}{_fraction(span.microseconds)}' DAY TO SECOND"
