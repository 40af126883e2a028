"""Recognises the commonest functions, which the engine then does without calling them.

A function is compared with a template that this interpreter has compiled, so no bytecode is read.
"""

import operator
from collections.abc import Callable
from types import FunctionType
from typing import Any


def _has_code_of(function: object, template: Callable[..., Any]) -> bool:
    if not isinstance(function, FunctionType):
        return False
    code, model = function.__code__, template.__code__
    same_arguments = (code.co_argcount, code.co_kwonlyargcount) == (model.co_argcount, 0)
    return same_arguments and code.co_code == model.co_code


def is_sum(function: object) -> bool:
    """Whether this is `a + b`."""
    return function is operator.add or _has_code_of(function, lambda a, b: a + b)


def pairs_with_constant(function: object) -> bool:
    """Whether this is `(x, 1)`, or the same with another constant."""
    return _has_code_of(function, lambda x: (x, 1))
