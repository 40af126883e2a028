"""Actions that bring results to the driver."""

from __future__ import annotations

import copy
import functools
import heapq
import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from firesteel import _native
from firesteel.rdd._types import K, T, U, V
from firesteel.rdd.keyed import Ranges

if TYPE_CHECKING:
    from firesteel.rdd import RDD

KeyFunc = Callable[[Any], Any] | None


def collect(self: RDD[T]) -> list[T]:
    """All records, in order."""
    return self._run(_native.collect, None, _native.Series())


def collectAsMap(self: RDD[tuple[K, V]]) -> dict[K, V]:
    return dict(collect(self))


def collectWithJobGroup(
    self: RDD[T], groupId: str, description: str, interruptOnCancel: bool = False
) -> list[T]:
    self.ctx.setJobGroup(groupId, description, interruptOnCancel)
    return collect(self)


def toLocalIterator(self: RDD[T], prefetchPartitions: bool = False) -> Iterator[T]:
    """The records in order. The driver holds one partition at a time."""
    series = _native.Series()
    for partition in range(self.getNumPartitions()):
        yield from self._run(_native.collect, [partition], series)


def count(self: RDD[T]) -> int:
    # As in PySpark, counting does not fix what this RDD's own functions have captured.
    return sum(self._then("same")._run(_native.count))


def take(self: RDD[T], num: int) -> list[T]:
    """The first records. It computes one partition, and more only if that falls short."""
    taken: list[T] = []
    tried, partitions, series = 0, self.getNumPartitions(), _native.Series()
    while len(taken) < num and tried < partitions:
        missing = math.ceil(num) - len(taken)
        # Half as many again as should be enough, but at most four times what has been tried.
        enough = int(1.5 * num * tried / len(taken)) - tried if taken else 4 * tried
        more = range(tried, min(partitions, tried + max(1, min(enough, 4 * tried))))
        firsts = self.mapPartitions(functools.partial(_first, missing))
        taken += firsts._run(_native.collect, list(more), series)[:missing]
        tried = more.stop
    return taken


def _first(count: int, records: Iterable[T]) -> Iterable[T]:
    return islice(records, count)


def first(self: RDD[T]) -> T:
    for record in take(self, 1):
        return record
    raise ValueError("RDD is empty")


def isEmpty(self: RDD[T]) -> bool:
    return not take(self, 1)


def foreach(self: RDD[T], f: Callable[[T], object]) -> None:
    """Calls `f` on each record, in the workers."""
    self.map(f)._run(_native.count)


def foreachPartition(self: RDD[T], f: Callable[[Iterable[T]], object]) -> None:
    """Calls `f` on the iterator over each partition, in the workers."""

    def run(records: Iterable[T]) -> list[None]:
        # A generator does nothing until it is iterated.
        if isinstance(result := f(records), Iterable):
            deque(result, maxlen=0)
        return []

    self.mapPartitions(run)._run(_native.count)


def of_each_partition(self: RDD[T], f: Callable[[Iterable[T]], U]) -> list[U]:
    return collect(self.mapPartitions(lambda records: [f(records)]))


def _reduced(f: Callable[[T, T], T], records: Iterable[T]) -> list[T]:
    rest = iter(records)
    return [functools.reduce(f, rest, first) for first in islice(rest, 1)]


def reduce(self: RDD[T], f: Callable[[T, T], T]) -> T:
    """Reduces the records, in their order, with an associative function."""
    for result in _reduced(f, collect(self.mapPartitions(functools.partial(_reduced, f)))):
        return result
    raise ValueError("Can not reduce() empty RDD")


def aggregate(
    self: RDD[T], zeroValue: U, seqOp: Callable[[U, T], U], combOp: Callable[[U, U], U]
) -> U:
    """Adds each partition to a copy of a neutral zero, and merges the results into another."""
    parts = of_each_partition(self, lambda records: functools.reduce(seqOp, records, zeroValue))
    return functools.reduce(combOp, parts, copy.deepcopy(zeroValue))


def fold(self: RDD[T], zeroValue: T, op: Callable[[T, T], T]) -> T:
    """Like `aggregate`, with one function."""
    return aggregate(self, zeroValue, op, op)


def treeReduce(self: RDD[T], f: Callable[[T, T], T], depth: int = 2) -> T:
    """The same as `reduce`: the driver merges one value for each partition."""
    if depth < 1:
        raise ValueError("the depth must be at least 1")
    return reduce(self, f)


def treeAggregate(
    self: RDD[T],
    zeroValue: U,
    seqOp: Callable[[U, T], U],
    combOp: Callable[[U, U], U],
    depth: int = 2,
) -> U:
    """Like `aggregate`, but the zero is used only in the partitions."""
    parts = self.mapPartitions(lambda records: [functools.reduce(seqOp, records, zeroValue)])
    return treeReduce(parts, combOp, depth) if self.getNumPartitions() else zeroValue


def max_(self: RDD[T], key: KeyFunc = None) -> T:
    return reduce(self, functools.partial(max, key=key))


def min_(self: RDD[T], key: KeyFunc = None) -> T:
    return reduce(self, functools.partial(min, key=key))


def _best(self: RDD[T], select: Callable[..., list[T]], num: int, key: KeyFunc) -> list[T]:
    return select(num, collect(self.mapPartitions(lambda records: select(num, records, key))), key)


def top(self: RDD[T], num: int, key: KeyFunc = None) -> list[T]:
    """The greatest records, the greatest first."""
    return _best(self, heapq.nlargest, num, key)


def takeOrdered(self: RDD[T], num: int, key: KeyFunc = None) -> list[T]:
    """The least records, the least first."""
    if num < 0:
        raise ValueError("the number of records must not be negative")
    return _best(self, heapq.nsmallest, num, key)


def countByValue(self: RDD[T]) -> dict[T, int]:
    """How often each record occurs. One that does not gives 0."""
    counts: defaultdict[T, int] = defaultdict(int)
    for part in of_each_partition(self, lambda records: dict(Counter(iter(records)))):
        for record, times in part.items():
            counts[record] += times
    return counts


def countByKey(self: RDD[tuple[K, V]]) -> dict[K, int]:
    return countByValue(self.keys())


def reduceByKeyLocally(self: RDD[tuple[K, V]], func: Callable[[V, V], V]) -> dict[K, V]:
    """Like `reduceByKey`, as a dictionary in the order in which keys first occur."""

    def reduced(pairs: Iterable[tuple[K, V]]) -> dict[K, V]:
        results: dict[K, V] = {}
        for key, value in pairs:
            results[key] = func(results[key], value) if key in results else value
        return results

    return reduced(pair for part in of_each_partition(self, reduced) for pair in part.items())


def lookup(self: RDD[tuple[K, V]], key: K) -> list[V]:
    """The values of one key."""
    partitioner = self.partitioner
    if partitioner and isinstance(partitioner.partitionFunc, Ranges):
        partitioner = None

    # A worker finds the partition, since the driver may hash strings with another seed.
    def matches(index: int, pairs: Iterable[tuple[K, V]]) -> Iterable[V]:
        if partitioner is None or partitioner(key) == index:
            yield from (pair[1] for pair in pairs if pair[0] == key)

    return collect(self.mapPartitionsWithIndex(matches))
