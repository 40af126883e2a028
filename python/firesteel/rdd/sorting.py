"""Sorts. All are stable, and use Python's order."""

from __future__ import annotations

from collections.abc import Callable
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from firesteel import _native
from firesteel._native import portable_hash
from firesteel._pickling import dump_function
from firesteel.rdd._types import K, T, V
from firesteel.rdd.keyed import Partitioner, PartitionFunc, Ranges, reduce_partitions, shuffled

if TYPE_CHECKING:
    from firesteel.rdd import RDD


def _same(key: T) -> T:
    return key


def _of_key(keyfunc: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return itemgetter(0) if keyfunc is _same else lambda pair: keyfunc(pair[0])


def _sorted(
    self: RDD[T], keyfunc: Callable[[T], Any], ascending: bool, numPartitions: int | None
) -> RDD[T]:
    partitions = reduce_partitions(numPartitions, self)
    graph = self._run(_native.sort, dump_function(keyfunc), bool(ascending), partitions)
    if graph is None:
        return self.coalesce(1) if partitions == 1 < self.getNumPartitions() else self
    if partitions > 1:
        return shuffled(
            "sortByKey", graph, [self], Partitioner(partitions, Ranges()), numPartitions
        )
    stays = self.getNumPartitions() == 1
    return self._derive("sortByKey", graph, [self], self.partitioner if stays else None)


def sortBy(
    self: RDD[T],
    keyfunc: Callable[[T], Any],
    ascending: bool = True,
    numPartitions: int | None = None,
) -> RDD[T]:
    """The records in the order of the key that `keyfunc` gives each. This RDD is computed now."""
    # The step drops the partitioner: these records are not placed by their first item.
    return _sorted(self, keyfunc, ascending, numPartitions)._then("same")


def sortByKey(
    self: RDD[tuple[K, V]],
    ascending: bool = True,
    numPartitions: int | None = None,
    keyfunc: Callable[[Any], Any] = _same,
) -> RDD[tuple[K, V]]:
    """The pairs in the order of their keys."""
    ordered = _sorted(self, _of_key(keyfunc), ascending, numPartitions)
    # PySpark's shuffle turns a list or a named tuple into a plain pair, and one partition has none.
    return ordered._then("asPairs", None, True) if ordered.getNumPartitions() > 1 else ordered


def repartitionAndSortWithinPartitions(
    self: RDD[tuple[K, V]],
    numPartitions: int | None = None,
    partitionFunc: PartitionFunc = portable_hash,
    ascending: bool = True,
    keyfunc: Callable[[Any], Any] = _same,
) -> RDD[tuple[K, V]]:
    """Places the pairs as `partitionBy` does, and sorts each partition by key."""
    # Always a shuffle: the sort may read its input twice, and accumulators must count it once.
    placed = self._then("same").partitionBy(numPartitions, partitionFunc)
    graph = _native.sort_partitions(
        placed._graph(), dump_function(_of_key(keyfunc)), bool(ascending)
    )
    return self._derive("sortWithinPartitions", graph, [placed], placed.partitioner)
