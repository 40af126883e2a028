"""`Row`: a tuple whose names belong to its class, so that it costs no more than a tuple."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import Any

from firesteel.errors import PySparkKeyError, PySparkTypeError, PySparkValueError

_new, _at = tuple.__new__, tuple.__getitem__


class Row(tuple[Any, ...]):
    """A tuple with named fields: `Row(name="Ola")`, or `Row("name")("Ola")`."""

    __slots__ = ()
    __fields__: list[str]
    __positions__: dict[str, int]

    def __new__(cls, *args: Any, **kwargs: Any) -> Row:
        if args and kwargs:
            raise PySparkValueError("a Row takes either names or named values")
        return _new(row_type(tuple(kwargs)), kwargs.values()) if kwargs else _new(cls, args)

    def __call__(self, *args: Any) -> Row:
        if len(args) > len(self):
            raise PySparkValueError(f"expected {len(self)} values, not {len(args)}")
        return _create_row(self, args)

    def asDict(self, recursive: bool = False) -> dict[str, Any]:
        """The values by name. With `recursive`, rows inside become dicts too."""
        if not hasattr(self, "__fields__"):
            raise PySparkTypeError("a Row of names cannot become a dict")
        return dict(zip(self.__fields__, map(plain, self) if recursive else self, strict=False))

    def __getitem__(self, item: Any) -> Any:
        if not isinstance(item, str):
            return _at(self, item)
        try:
            return _at(self, self.__positions__[item])
        except KeyError:
            raise PySparkValueError(item) from None
        except IndexError:
            raise PySparkKeyError(item) from None

    def __contains__(self, item: object) -> bool:
        return item in getattr(self, "__fields__", tuple(self))

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        if hasattr(self, "__fields__"):
            return _create_row, (self.__fields__, tuple(self))
        return Row, tuple(self)

    def __repr__(self) -> str:
        if not hasattr(self, "__fields__"):
            return f"<Row({', '.join(map(repr, self))})>"
        fields = zip(self.__fields__, self, strict=False)
        return f"Row({', '.join(f'{name}={value!r}' for name, value in fields)})"


@cache
def _getters(count: int) -> list[Any]:
    """A named tuple's descriptors read an item without running any Python."""
    names = [f"at{at}" for at in range(count)]
    return [*map(vars(namedtuple("Getters", names)).get, names)]


@lru_cache(maxsize=4096)
def row_type(fields: tuple[str, ...]) -> type[Row]:
    """The class of the rows with these names. The native module relies on its empty `__slots__`."""
    # Of two fields with one name, the first is found. As in PySpark, `count` stays a method.
    positions = {name: at for at, name in reversed(list(enumerate(fields)))}
    getters = _getters(1 << len(fields).bit_length())
    attributes = {
        name: getters[at]
        for name, at in positions.items()
        if isinstance(name, str) and not name.startswith("__") and name not in _METHODS
    }
    layout = {"__slots__": (), "__fields__": list(fields), "__positions__": positions}
    return type("Row", (Row,), attributes | layout)


_METHODS = frozenset(dir(Row))


def _create_row(fields: Iterable[str], values: Iterable[Any]) -> Row:
    """What a pickled row names, here and on Spark."""
    return _new(row_type(tuple(fields)), values)


def rows_of(fields: tuple[str, ...], records: Iterable[Iterable[Any]]) -> Iterable[Row]:
    """A row with these names for each record of values."""
    kind = row_type(fields)
    return (_new(kind, values) for values in records)


def plain(value: Any) -> Any:
    """The value with a dict for each row in it."""
    if isinstance(value, Row):
        return value.asDict(recursive=True)
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in value.items()}
    return list(map(plain, value)) if isinstance(value, list) else value
