"""Operators that rearrange or pair partitions."""

from __future__ import annotations

from itertools import accumulate, count
from typing import TYPE_CHECKING

from firesteel import _native
from firesteel.rdd._types import T, U

if TYPE_CHECKING:
    from firesteel.rdd import RDD


def union(self: RDD[T], other: RDD[U]) -> RDD[T | U]:
    """The partitions of this RDD, and then those of `other`."""
    if not isinstance(other, type(self)):
        raise TypeError(f"expected an RDD, not {type(other)}")
    return union_of([self, other])


def union_of(rdds: list[RDD[T]]) -> RDD[T]:
    shared = (
        rdds[0].partitioner if all(r.partitioner == rdds[0].partitioner for r in rdds) else None
    )
    graph = _native.union([rdd._graph() for rdd in rdds], aligned=shared is not None)
    united = rdds[0]._derive("union", graph, rdds, shared)
    united._inherits_partitions = True
    return united


def coalesce(self: RDD[T], numPartitions: int, shuffle: bool = False) -> RDD[T]:
    """Joins neighbouring partitions until there are at most so many, or else shuffles."""
    if numPartitions < 1:
        raise ValueError("the number of partitions must be at least 1")
    operator = _native.repartition if shuffle else _native.coalesce
    return self._derive(operator.__name__, operator(self._graph(), numPartitions), [self])


def repartition(self: RDD[T], numPartitions: int) -> RDD[T]:
    """Deals the records out evenly into so many partitions."""
    return coalesce(self, numPartitions, shuffle=True)


def cartesian(self: RDD[T], other: RDD[U]) -> RDD[tuple[T, U]]:
    """Every pair of a record of this RDD and one of `other`."""
    return self._derive(
        "cartesian", _native.cartesian(self._graph(), other._graph()), [self, other]
    )


def zip_(self: RDD[T], other: RDD[U]) -> RDD[tuple[T, U]]:
    """Pairs records by position. Both RDDs need as many partitions, and records in each."""
    if self.getNumPartitions() != other.getNumPartitions():
        raise ValueError("only RDDs with the same number of partitions can be zipped")
    return self._derive("zip", _native.zip(self._graph(), other._graph()), [self, other])


def zipWithIndex(self: RDD[T]) -> RDD[tuple[T, int]]:
    """Pairs each record with its position. With several partitions, it counts them now."""
    # A step of its own, so that this RDD's functions are not captured yet.
    counting = self._then("same")
    counts = counting._run(_native.count, counted=False) if self.getNumPartitions() > 1 else []
    starts = [0, *accumulate(counts)]
    return self.mapPartitionsWithIndex(lambda at, records: zip(records, count(starts[at])))


def zipWithUniqueId(self: RDD[T]) -> RDD[tuple[T, int]]:
    """Pairs each record with a number of its own, which takes no job."""
    partitions = self.getNumPartitions()
    return self.mapPartitionsWithIndex(lambda at, records: zip(records, count(at, partitions)))
