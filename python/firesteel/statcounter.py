"""Count, mean, variance and extremes in one pass."""

import copy
import math
from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any


def _elementwise(name: str, *arrays: Any) -> Any:
    import numpy

    return getattr(numpy, name)(*arrays)


def _is_array(value: object) -> bool:
    return not isinstance(value, (int, float)) and hasattr(value, "__array_ufunc__")


def _numpy_float(value: Any) -> Any:
    """With NumPy installed PySpark gives its floats, which print and divide by zero differently."""
    return _elementwise("float64", value) if type(value) is float and find_spec("numpy") else value


class StatCounter:
    """Statistics of numbers, or of NumPy arrays element by element."""

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        self.n = 0
        self.mu: Any = 0.0
        self.m2: Any = 0.0
        self.maxValue: Any = -math.inf
        self.minValue: Any = math.inf
        for value in () if values is None else values:
            self.merge(value)

    @staticmethod
    def maximum(a: Any, b: Any) -> Any:
        if _is_array(a) or _is_array(b):
            return _elementwise("maximum", a, b)
        return a if a >= b or a != a else float(b)

    @staticmethod
    def minimum(a: Any, b: Any) -> Any:
        if _is_array(a) or _is_array(b):
            return _elementwise("minimum", a, b)
        return a if a <= b or a != a else float(b)

    @staticmethod
    def sqrt(value: Any) -> Any:
        return _elementwise("sqrt", value) if _is_array(value) else _numpy_float(math.sqrt(value))

    def merge(self, value: Any) -> "StatCounter":
        """Adds one value, by Welford's method."""
        self.n += 1
        distance = value - self.mu
        self.mu = self.mu + distance / self.n
        self.m2 = self.m2 + distance * (value - self.mu)
        self.maxValue = self.maximum(self.maxValue, value)
        self.minValue = self.minimum(self.minValue, value)
        return self

    def mergeStats(self, other: "StatCounter") -> "StatCounter":
        """Adds all that `other` has seen."""
        if not isinstance(other, StatCounter):
            raise TypeError(f"expected a StatCounter, not {type(other)}")
        if self.n == 0 or other.n == 0:
            vars(self).update(vars(other) if other.n else {})
            return self
        mine, theirs, distance = self.n, other.n, other.mu - self.mu
        self.n = mine + theirs
        # Correcting the mean of the much larger part loses less precision.
        if mine > 10 * theirs:
            self.mu = self.mu + distance * theirs / self.n
        elif theirs > 10 * mine:
            self.mu = other.mu - distance * mine / self.n
        else:
            self.mu = (self.mu * mine + other.mu * theirs) / self.n
        self.m2 = self.m2 + (other.m2 + distance * distance * mine * theirs / self.n)
        self.maxValue = self.maximum(self.maxValue, other.maxValue)
        self.minValue = self.minimum(self.minValue, other.minValue)
        return self

    def copy(self) -> "StatCounter":
        return copy.deepcopy(self)

    def count(self) -> int:
        return self.n

    def mean(self) -> Any:
        return self.mu if self.n else math.nan

    def sum(self) -> Any:
        return self.n * self.mu

    def min(self) -> Any:
        return _numpy_float(self.minValue) if self.n else self.minValue

    def max(self) -> Any:
        return _numpy_float(self.maxValue) if self.n else self.maxValue

    def variance(self) -> Any:
        return self.m2 / self.n if self.n else math.nan

    def sampleVariance(self) -> Any:
        return self.m2 / (self.n - 1) if self.n > 1 else math.nan

    def stdev(self) -> Any:
        return self.sqrt(self.variance())

    def sampleStdev(self) -> Any:
        return self.sqrt(self.sampleVariance())

    def asDict(self, sample: bool = False) -> dict[str, Any]:
        """All figures. As in PySpark, `sample=True` gives the population's spread."""
        figures = {name: getattr(self, name)() for name in ("count", "mean", "sum", "min", "max")}
        variance = self.variance() if sample else self.sampleVariance()
        return {**figures, "stdev": self.sqrt(variance), "variance": variance}

    def __repr__(self) -> str:
        names = ("count", "mean", "stdev", "max", "min")
        return "(" + ", ".join(f"{name}: {getattr(self, name)()}" for name in names) + ")"
