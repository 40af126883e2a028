"""Operators that bring equal keys together."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from firesteel import _native
from firesteel._native import portable_hash
from firesteel._pickling import dump_function
from firesteel.errors import PySparkRuntimeError
from firesteel.rdd._types import K, T, U, V
from firesteel.resultiterable import ResultIterable

if TYPE_CHECKING:
    from firesteel.rdd import RDD

PartitionFunc = Callable[[Any], int]

# A loop that unites or joins an RDD with what was made from it doubles PySpark's partitions in each
# round, until the job all but stops. Here such growth ends at this number.
_MOST_FROM_A_LOOP = 256


@dataclass
class Partitioner:
    """Places a key in partition `partitionFunc(key) % numPartitions`."""

    numPartitions: int
    partitionFunc: PartitionFunc

    def __call__(self, k: object) -> int:
        return self.partitionFunc(k) % self.numPartitions

    def _for_engine(self) -> tuple[int, _native.Function | None]:
        by_hash = self.partitionFunc is portable_hash
        return self.numPartitions, None if by_hash else dump_function(self.partitionFunc)


class Ranges:
    """Stands for the function of one sort, whose bounds only the engine knows."""

    def __call__(self, key: object) -> int:
        raise PySparkRuntimeError("the bounds of a sorted RDD cannot be used to place other keys")


def reduce_partitions(named: int | None, *parents: RDD[Any]) -> int:
    """How many partitions a shuffle of the union of `parents` has."""
    first = parents[0]
    if named is not None:
        if named < 1:
            raise ValueError("the number of partitions must be at least 1")
        return int(named)
    if first.ctx._conf.contains("spark.default.parallelism"):
        return first.ctx.defaultParallelism
    aligned = first.partitioner and all(p.partitioner == first.partitioner for p in parents)
    inherited = sum(parent.getNumPartitions() for parent in (parents[:1] if aligned else parents))
    if aligned or inherited <= _MOST_FROM_A_LOOP:
        return inherited
    return min(inherited, max(_MOST_FROM_A_LOOP, _original_partitions(parents)))


def _original_partitions(rdds: Iterable[RDD[Any]]) -> int:
    """The partitions that the program's sources have or that it asked for, each counted once."""
    total, seen, stack = 0, set(), list(rdds)
    while stack:
        rdd = stack.pop()
        if rdd not in seen:
            seen.add(rdd)
            if rdd._inherits_partitions and rdd._parents:
                stack += rdd._parents
            else:
                total += rdd.getNumPartitions()
    return total


def shuffled(
    operator: str,
    graph: _native.Graph,
    parents: Sequence[RDD[Any]],
    partitioner: Partitioner | None,
    named: int | None,
) -> RDD[Any]:
    child = parents[0]._derive(operator, graph, parents, partitioner)
    child._inherits_partitions = named is None
    return child


def partitionBy(
    self: RDD[tuple[K, V]], numPartitions: int | None, partitionFunc: PartitionFunc = portable_hash
) -> RDD[tuple[K, V]]:
    """Places each pair by its key. Keyed operators then need no shuffle for this RDD."""
    partitioner = Partitioner(reduce_partitions(numPartitions, self), partitionFunc)
    if partitioner == self.partitioner:
        return self
    graph = _native.partition_by(self._graph(), partitioner._for_engine())
    return shuffled("partitionBy", graph, [self], partitioner, numPartitions)


def _fold(
    self: RDD[Any],
    functions: tuple[object, object, object],
    numPartitions: int | None,
    partitionFunc: PartitionFunc,
    has_zero: bool = False,
) -> RDD[Any]:
    start, add, merge = functions
    partitioner = Partitioner(reduce_partitions(numPartitions, self), partitionFunc)
    pickled = dump_function({"start": start, "add": add, "merge": merge, "has_zero": has_zero})
    local = partitioner == self.partitioner
    graph = _native.fold_by_key(self._graph(), pickled, partitioner._for_engine(), local)
    return shuffled("combineByKey", graph, [self], partitioner, numPartitions)


def combineByKey(
    self: RDD[tuple[K, V]],
    createCombiner: Callable[[V], U],
    mergeValue: Callable[[U, V], U],
    mergeCombiners: Callable[[U, U], U],
    numPartitions: int | None = None,
    partitionFunc: PartitionFunc = portable_hash,
) -> RDD[tuple[K, U]]:
    """Makes a state from a key's first value, adds the others, and merges the states."""
    return _fold(self, (createCombiner, mergeValue, mergeCombiners), numPartitions, partitionFunc)


def reduceByKey(
    self: RDD[tuple[K, V]],
    func: Callable[[V, V], V],
    numPartitions: int | None = None,
    partitionFunc: PartitionFunc = portable_hash,
) -> RDD[tuple[K, V]]:
    """Reduces the values of each key with an associative function."""
    return _fold(self, (None, func, func), numPartitions, partitionFunc)


def aggregateByKey(
    self: RDD[tuple[K, V]],
    zeroValue: U,
    seqFunc: Callable[[U, V], U],
    combFunc: Callable[[U, U], U],
    numPartitions: int | None = None,
    partitionFunc: PartitionFunc = portable_hash,
) -> RDD[tuple[K, U]]:
    """Adds the values of each key to a copy of a neutral zero, and merges the results."""

    def start(value: V) -> U:
        return seqFunc(copy.deepcopy(zeroValue), value)

    return _fold(self, (start, seqFunc, combFunc), numPartitions, partitionFunc, has_zero=True)


def foldByKey(
    self: RDD[tuple[K, V]],
    zeroValue: V,
    func: Callable[[V, V], V],
    numPartitions: int | None = None,
    partitionFunc: PartitionFunc = portable_hash,
) -> RDD[tuple[K, V]]:
    """Like `aggregateByKey`, with one function."""
    return aggregateByKey(self, zeroValue, func, func, numPartitions, partitionFunc)


def _as_keys(self: RDD[T]) -> RDD[tuple[T, None]]:
    return self.map(lambda record: (record, None))


def distinct(self: RDD[T], numPartitions: int | None = None) -> RDD[T]:
    """One of each set of equal records."""
    return reduceByKey(_as_keys(self), lambda first, _: first, numPartitions).keys()


def _cogroup(
    parents: list[RDD[Any]], numPartitions: int | None, partitionFunc: PartitionFunc = portable_hash
) -> RDD[Any]:
    partitioner = Partitioner(reduce_partitions(numPartitions, *parents), partitionFunc)
    sides = [(parent._graph(), parent.partitioner == partitioner) for parent in parents]
    graph = _native.cogroup(sides, partitioner._for_engine())
    return shuffled("groupByKey", graph, parents, partitioner, numPartitions)


def groupByKey(
    self: RDD[tuple[K, V]],
    numPartitions: int | None = None,
    partitionFunc: PartitionFunc = portable_hash,
) -> RDD[tuple[K, ResultIterable[V]]]:
    """The values of each key, which may be more than fit in memory."""
    return _cogroup([self], numPartitions, partitionFunc)


def groupBy(
    self: RDD[T],
    f: Callable[[T], K],
    numPartitions: int | None = None,
    partitionFunc: PartitionFunc = portable_hash,
) -> RDD[tuple[K, ResultIterable[T]]]:
    """The records for each key that `f` gives."""
    return groupByKey(self.keyBy(f), numPartitions, partitionFunc)


def cogroup(
    self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
) -> RDD[tuple[K, tuple[ResultIterable[V], ResultIterable[U]]]]:
    """For each key of either RDD, its values in this one and in `other`."""
    return _cogroup([self, other], numPartitions)


def groupWith(
    self: RDD[tuple[K, Any]], other: RDD[tuple[K, Any]], *others: RDD[tuple[K, Any]]
) -> RDD[tuple[K, tuple[ResultIterable[Any], ...]]]:
    """Like `cogroup`, for any number of RDDs."""
    return _cogroup([self, other, *others], None)


def _join(
    left: RDD[Any], right: RDD[Any], numPartitions: int | None, outer: tuple[bool, bool]
) -> RDD[Any]:
    partitioner = Partitioner(reduce_partitions(numPartitions, left, right), portable_hash)
    first, second = ((rdd._graph(), rdd.partitioner == partitioner) for rdd in (left, right))
    graph = _native.join(first, second, partitioner._for_engine(), outer)
    return shuffled("join", graph, [left, right], partitioner, numPartitions)


def join(
    self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
) -> RDD[tuple[K, tuple[V, U]]]:
    """Every pair of a value here and a value of `other` that have the same key."""
    return _join(self, other, numPartitions, (False, False))


def leftOuterJoin(
    self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
) -> RDD[tuple[K, tuple[V, U | None]]]:
    """Like `join`, and each value here that has no match, with None."""
    return _join(self, other, numPartitions, (True, False))


def rightOuterJoin(
    self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
) -> RDD[tuple[K, tuple[V | None, U]]]:
    """Like `join`, and each value of `other` that has no match, with None."""
    return _join(self, other, numPartitions, (False, True))


def fullOuterJoin(
    self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
) -> RDD[tuple[K, tuple[V | None, U | None]]]:
    """Like `join`, and each value of either RDD that has no match, with None."""
    return _join(self, other, numPartitions, (True, True))


def subtractByKey(
    self: RDD[tuple[K, V]], other: RDD[tuple[K, Any]], numPartitions: int | None = None
) -> RDD[tuple[K, V]]:
    """The pairs whose keys `other` does not have."""
    return cogroup(self, other, numPartitions).flatMapValues(
        lambda both: () if both[1] else both[0]
    )


def subtract(self: RDD[T], other: RDD[T], numPartitions: int | None = None) -> RDD[T]:
    """The records that `other` does not have, each as often as it occurs here."""
    return subtractByKey(_as_keys(self), _as_keys(other), numPartitions).keys()


def intersection(self: RDD[T], other: RDD[T]) -> RDD[T]:
    """The records that both RDDs have, each once."""
    return cogroup(_as_keys(self), _as_keys(other)).filter(lambda group: all(group[1])).keys()
