"""Recognises the commonest functions, which the engine then does without calling them.

A function is compared with templates that this interpreter has compiled, so no bytecode is read.
The engine still calls it for each record that is not of plain types, or for which it might fail.
"""

import operator
from collections.abc import Callable
from types import FunctionType
from typing import Any

# They only take a record apart and pair it up again. Other constants give the same code.
_PROJECTIONS: list[Callable[[Any], Any]] = [
    lambda x: x,
    lambda x: x[0],
    lambda x: x[1],
    lambda x: x[1][0],
    lambda x: x[1][1],
    lambda x: (x, 1),
    lambda x: (1, x),
    lambda x: (x[0], 1),
    lambda x: (x[1], 1),
    lambda x: (x[0], x),
    lambda x: (x[0], x[1]),
    lambda x: (x[1], x[0]),
    lambda x: (x[0], x[1][0]),
    lambda x: (x[0], x[1][1]),
]
_LARGEST_INDEX = 1 << 31


def _has_code_of(function: object, template: Callable[..., Any]) -> bool:
    if not isinstance(function, FunctionType):
        return False
    code, model = function.__code__, template.__code__
    same_arguments = (code.co_argcount, code.co_kwonlyargcount) == (model.co_argcount, 0)
    return same_arguments and code.co_code == model.co_code


def reduction(function: object) -> str | None:
    """Whether this is `sum`, `min` or `max` of two values."""
    if function is operator.add or _has_code_of(function, lambda a, b: a + b):
        return "sum"
    return "min" if function is min else "max" if function is max else None


class _Probe:
    """Stands for a record, or for a part of one, and remembers the indexes that led to it."""

    def __init__(self, *path: object) -> None:
        self.path = path

    def __getitem__(self, index: object) -> "_Probe":
        return _Probe(*self.path, index)


def projection(function: Any) -> list[tuple[tuple[object, ...] | None, object]]:
    """What `function` gives: one part, a pair of them, or none if it does anything else.

    A part is a path of indexes into the record, or None and a constant.
    """
    if type(function) is not operator.itemgetter and not any(
        _has_code_of(function, template) for template in _PROJECTIONS
    ):
        return []
    result = function(_Probe())
    parts = [result] if isinstance(result, _Probe) else result
    indexes = (index for part in parts if isinstance(part, _Probe) for index in part.path)
    if len(parts) > 2 or not all(type(it) is int and 0 <= it < _LARGEST_INDEX for it in indexes):
        return []
    return [(part.path, None) if isinstance(part, _Probe) else (None, part) for part in parts]
