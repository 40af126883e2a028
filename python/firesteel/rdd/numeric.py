"""Actions on numbers. The approximate ones give the exact answer, and take no time-out."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import partial, reduce
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from firesteel.rdd.actions import of_each_partition
from firesteel.statcounter import StatCounter

if TYPE_CHECKING:
    from firesteel.rdd import RDD


class BoundedFloat(float):
    """A number, and the bounds that it lies within at some confidence."""

    confidence: float
    low: float
    high: float

    def __new__(cls, mean: float, confidence: float, low: float, high: float) -> BoundedFloat:
        bounded = super().__new__(cls, mean)
        bounded.confidence, bounded.low, bounded.high = confidence, low, high
        return bounded


def sum_(self: RDD[Any]) -> Any:
    return sum(of_each_partition(self, sum))


def stats(self: RDD[Any]) -> StatCounter:
    """Count, mean, variance and extremes, in one job."""
    return reduce(StatCounter.mergeStats, of_each_partition(self, StatCounter), StatCounter())


def mean(self: RDD[Any]) -> Any:
    """NaN if there are no records."""
    return stats(self).mean()


def variance(self: RDD[Any]) -> Any:
    return stats(self).variance()


def stdev(self: RDD[Any]) -> Any:
    return stats(self).stdev()


def sampleVariance(self: RDD[Any]) -> Any:
    return stats(self).sampleVariance()


def sampleStdev(self: RDD[Any]) -> Any:
    return stats(self).sampleStdev()


def countApprox(self: RDD[Any], timeout: int, confidence: float = 0.95) -> int:
    return self.count()


def sumApprox(self: RDD[Any], timeout: int, confidence: float = 0.95) -> BoundedFloat:
    total = float(sum_(self))
    return BoundedFloat(total, 1.0, total, total)


def meanApprox(self: RDD[Any], timeout: int, confidence: float = 0.95) -> BoundedFloat:
    average = mean(self.map(float))
    return BoundedFloat(average, 1.0, average, average)


def countApproxDistinct(self: RDD[Any], relativeSD: float = 0.05) -> int:
    if relativeSD < 0.000017:
        raise ValueError("relativeSD must be at least 0.000017")
    return self.distinct().count()


def _is_present(value: object) -> bool:
    return value is not None and value == value


def histogram(self: RDD[Any], buckets: int | Sequence[Any]) -> tuple[Sequence[Any], list[int]]:
    """The edges of buckets, and how many records each has. A bucket has its lower edge, and the
    last one both. A number asks for so many even buckets. None and NaN are left out."""
    present = self.filter(_is_present)
    if isinstance(buckets, int):
        edges = _even_edges(present, buckets)
    elif not isinstance(buckets, (list, tuple)):
        raise TypeError("buckets must be a number, a list or a tuple")
    elif (
        len(buckets) < 2
        or not all(map(_is_present, buckets))
        or not all(a < b for a, b in pairwise(buckets))
    ):
        raise ValueError("buckets must be two or more edges in strictly ascending order")
    else:
        edges = buckets
    parts = of_each_partition(present, partial(_count_in, edges, isinstance(buckets, int)))
    return edges, [sum(part[bucket] for part in parts) for bucket in range(len(edges) - 1)]


def _even_edges(present: RDD[Any], buckets: int) -> Sequence[Any]:
    if buckets < 1:
        raise ValueError("the number of buckets must be at least 1")
    low, high = present.map(lambda x: (x, x)).reduce(
        lambda a, b: (min(a[0], b[0]), max(a[1], b[1]))
    )
    if low == high or buckets == 1:
        return [low, high]
    width = (high - low) / buckets
    if math.isinf(width):
        raise ValueError("even buckets cannot hold an infinite value")
    width = int(width) if int(width) * buckets == high - low else width
    return [bucket * width + low for bucket in range(buckets)] + [high]


def _count_in(edges: Sequence[Any], are_even: bool, values: Iterable[Any]) -> list[int]:
    counts = [0] * (len(edges) - 1)
    low, high, last = edges[0], edges[-1], len(counts) - 1
    if are_even and last:
        # Computed edges are rounded, and dividing settles a value on one as PySpark does.
        width = (high - low) / len(counts)
        for value in values:
            counts[min(int((value - low) / width), last)] += 1
        return counts
    for value in values:
        if low <= value <= high:
            counts[bisect_right(edges, value, hi=len(counts)) - 1] += 1
    return counts
