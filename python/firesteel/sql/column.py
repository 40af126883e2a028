"""`Column`, which is only a name for `select`."""

from typing import NoReturn

from firesteel.errors import NeedsJvmAttribute, NeedsJvmError

_ARITHMETIC = ("add", "sub", "mul", "truediv", "mod", "pow", "and", "or")
_OTHERS = ("eq", "ne", "lt", "le", "gt", "ge", "neg", "invert", "bool", "getitem", "call")


class Column:
    """What `df.name`, `df["name"]` and `col("name")` give. Computing with it is an error."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return f"Column<'{self._name}'>"

    def __getattr__(self, name: str) -> NoReturn:
        raise NeedsJvmAttribute(f"Column.{name}")


def _refuse(self: Column, *operands: object) -> NoReturn:
    raise NeedsJvmError(f"An expression on the column {self._name}")


for _operator in (*_ARITHMETIC, *(f"r{name}" for name in _ARITHMETIC), *_OTHERS):
    setattr(Column, f"__{_operator}__", _refuse)
