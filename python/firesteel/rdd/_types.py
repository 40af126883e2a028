"""The type variables of the operators' signatures."""

from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")
K = TypeVar("K")
V = TypeVar("V")
