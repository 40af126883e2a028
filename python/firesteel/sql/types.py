"""`Row`. Any data type can be imported from here, and fails when it is used."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from firesteel.errors import PySparkValueError, placeholder

_KINDS = (
    "Array Binary Boolean Byte Date Decimal Double Float Integer Long Map Short String Struct "
    "Timestamp"
)
__all__ = ["Row", "StructField"]  # noqa: F822
__all__ += [f"{kind}Type" for kind in _KINDS.split()]


class Row(tuple[Any, ...]):
    """A tuple with named fields: `Row(name="Ola")`, or `Row("name")("Ola")`."""

    __slots__ = ()
    __fields__: list[str]

    def __new__(cls, *args: Any, **kwargs: Any) -> Row:
        if args and kwargs:
            raise PySparkValueError("a Row takes either names or named values")
        return _row(tuple(kwargs), tuple(kwargs.values())) if kwargs else super().__new__(cls, args)

    def __call__(self, *args: Any) -> Row:
        if len(args) > len(self):
            raise PySparkValueError(f"expected {len(self)} values, not {len(args)}")
        return _row(tuple(self), args)

    def asDict(self, recursive: bool = False) -> dict[str, Any]:
        if not hasattr(self, "__fields__"):
            raise TypeError("a Row of names cannot become a dict")
        return dict(zip(self.__fields__, map(_plain, self) if recursive else self, strict=False))

    def __getitem__(self, item: Any) -> Any:
        if isinstance(item, str):
            if item not in self.__fields__:
                raise PySparkValueError(item)
            item = self.__fields__.index(item)
        return tuple.__getitem__(self, item)

    def __getattr__(self, item: str) -> Any:
        if item.startswith("__") or item not in self.__fields__:
            raise AttributeError(item)
        return self[item]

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
def _row_type(fields: tuple[str, ...]) -> type[Row]:
    """The names belong to a class, so that a row costs no more than a tuple."""
    return type("Row", (Row,), {"__slots__": (), "__fields__": list(fields)})


def _row(fields: tuple[str, ...], values: tuple[Any, ...]) -> Row:
    return tuple.__new__(_row_type(fields), values)


def _create_row(fields: Iterable[str], values: Iterable[Any]) -> Row:
    """What a pickled row names, here and on Spark."""
    return _row(tuple(fields), tuple(values))


def rows_of_one(field: str, values: Any) -> Any:
    kind = _row_type((field,))
    return (tuple.__new__(kind, value) for value in zip(values))


def _plain(value: Any) -> Any:
    if isinstance(value, Row):
        return value.asDict(recursive=True)
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else value


def __getattr__(name: str) -> Any:
    return placeholder("pyspark.sql.types", name)
