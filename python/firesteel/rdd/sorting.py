"""Sorts. All are stable, and use Python's order."""

from __future__ import annotations

from collections.abc import Callable
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from firesteel import _native
from firesteel._native import portable_hash
from firesteel._pickling import dump_function
from firesteel.rdd._types import K, T, V
from firesteel.rdd.keyed import PartitionFunc, reduce_partitions

if TYPE_CHECKING:
    from firesteel.rdd import RDD


def _same(key: T) -> T:
    return key


def _of_key(keyfunc: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return itemgetter(0) if keyfunc is _same else lambda pair: keyfunc(pair[0])


def sortBy(
    self: RDD[T],
    keyfunc: Callable[[T], Any],
    ascending: bool = True,
    numPartitions: int | None = None,
) -> RDD[T]:
    """The records in the order of the key that `keyfunc` gives each. This RDD is computed now."""
    partitions = reduce_partitions(numPartitions, self)
    graph = self._run(_native.sort, dump_function(keyfunc), bool(ascending), partitions)
    return self._derive("sortByKey", graph, [self]) if graph else self


def sortByKey(
    self: RDD[tuple[K, V]],
    ascending: bool = True,
    numPartitions: int | None = None,
    keyfunc: Callable[[Any], Any] = _same,
) -> RDD[tuple[K, V]]:
    """The pairs in the order of their keys."""
    return sortBy(self, _of_key(keyfunc), ascending, numPartitions)


def repartitionAndSortWithinPartitions(
    self: RDD[tuple[K, V]],
    numPartitions: int | None = None,
    partitionFunc: PartitionFunc = portable_hash,
    ascending: bool = True,
    keyfunc: Callable[[Any], Any] = _same,
) -> RDD[tuple[K, V]]:
    """Places the pairs as `partitionBy` does, and sorts each partition by key."""
    placed = self.partitionBy(numPartitions, partitionFunc)
    graph = _native.sort_partitions(
        placed._graph(), dump_function(_of_key(keyfunc)), bool(ascending)
    )
    return self._derive("sortWithinPartitions", graph, [placed], placed.partitioner)
