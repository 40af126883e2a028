"""`RDD`. Its operators are in this package's modules, one family to each."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeVar

from firesteel import _jobs, _native, _sites
from firesteel._native import portable_hash
from firesteel._pickling import dump_function
from firesteel.errors import NeedsJvmAttribute, NeedsJvmError, PySparkRuntimeError
from firesteel.rdd import (
    actions,
    keeping,
    keyed,
    narrow,
    numeric,
    reshaping,
    sampling,
    saving,
    sorting,
)
from firesteel.rdd.keyed import Partitioner
from firesteel.rdd.numeric import BoundedFloat

if TYPE_CHECKING:
    from firesteel.context import SparkContext
    from firesteel.sql import DataFrame
    from firesteel.sql.session import Schema

__all__ = ["RDD", "BoundedFloat", "Partitioner", "PipelinedRDD", "RDDBarrier", "portable_hash"]

T = TypeVar("T")
U = TypeVar("U")
T_co = TypeVar("T_co", covariant=True)

_ids = itertools.count()
_SPARK_CLASSES = {
    "parallelize": "ParallelCollectionRDD",
    "emptyRDD": "EmptyRDD",
    "read": "HadoopRDD",
}


class RDD(Generic[T_co]):
    """Records in partitions, and the recipe to compute them.

    Narrow steps wait on the Python side. A chain of them is pickled together, and so captures its
    variables, when an action, a shuffle or `cache` first needs it: just when PySpark does that.
    """

    def __init__(
        self, jrdd: _native.Graph | None, ctx: SparkContext, jrdd_deserializer: object = None
    ) -> None:
        self.ctx = ctx
        self.partitioner: Partitioner | None = None
        self.is_cached = False
        self.is_checkpointed = False
        self.has_resource_profile = False
        self._built = jrdd
        self._parents: Sequence[RDD[Any]] = ()
        # The narrow step from the one parent. It has none once it is persisted.
        self._step: tuple[str, object] | None = None
        self._is_barrier = False
        self._inherits_partitions = False
        self._operator = "read"
        self._shown_as = _native.Graph.step(*_sites.caller())
        self._id = next(_ids)
        self._name: str | None = None
        self._kept = keeping.Kept()

    def _then(
        self, kind: str, function: object = None, keeps_partitioner: bool = False
    ) -> RDD[Any]:
        child = self._derive(kind, None, [self], self.partitioner if keeps_partitioner else None)
        child._step, child._inherits_partitions = (kind, function), True
        return child

    def _derive(
        self,
        operator: str,
        graph: _native.Graph | None,
        parents: Sequence[RDD[Any]],
        partitioner: Partitioner | None = None,
    ) -> RDD[Any]:
        child: RDD[Any] = RDD(graph, self.ctx)
        child._operator, child._parents, child.partitioner = operator, parents, partitioner
        return child

    def _chain(self) -> tuple[RDD[Any], list[RDD[Any]]]:
        """The nearest ancestor that is not a narrow step, and the steps from there to here."""
        start: RDD[Any] = self
        steps = []
        while start._step is not None:
            steps.append(start)
            start = start._parents[0]
        return start, steps[::-1]

    def _graph(self) -> _native.Graph:
        if self._built is None:
            start, steps = self._chain()
            function = dump_function([rdd._step for rdd in steps])
            self._built = _native.steps(start._graph(), function, any(r._is_barrier for r in steps))
            self._built.set_steps([rdd._shown_as for rdd in steps])
        return self._built

    def _run(self, job: Callable[..., U], *arguments: object, counted: bool = True) -> U:
        keeping.write_checkpoints(self)
        with _jobs.scope(self.ctx, counted) as scope:
            return job(self._graph(), scope, *arguments)

    @property
    def context(self) -> SparkContext:
        return self.ctx

    def id(self) -> int:
        return self._id

    def name(self) -> str | None:
        return self._name

    def setName(self, name: str) -> RDD[T_co]:
        self._name = name
        return self

    def getNumPartitions(self) -> int:
        return self._chain()[0]._graph().partitions()

    def explain(self, format: str = "text") -> str:
        """The stages that an action would run, as "text", "graphviz" or "mermaid". None is run."""
        # A chain that waits captures its variables later, so the one that is shown is not kept.
        built = self._built
        graph, self._built = self._graph(), built
        return graph.explain(format)

    def toDebugString(self) -> bytes:
        """This RDD and its sources, and below them the stages that `explain` gives."""
        seen, stack = {self: None}, [self]
        while stack:
            parents = [parent for parent in stack.pop()._parents if parent not in seen]
            seen |= dict.fromkeys(parents)
            stack += parents
        shown = (rdd for rdd in seen if rdd is self or not rdd._parents)
        heading = ", from ".join(f"({rdd.getNumPartitions()}) {rdd!r}" for rdd in shown)
        return f"{heading}\n{self.explain().rstrip()}".encode()

    def __repr__(self) -> str:
        kind = _SPARK_CLASSES.get(self._operator, "PythonRDD")
        return f"{self._name or ''} {kind}[{self._id}] at {self._operator}".lstrip()

    def __getnewargs__(self) -> NoReturn:
        raise PySparkRuntimeError(
            "an RDD can only be used on the driver, and not in a task's function"
        )

    def barrier(self) -> RDDBarrier[T_co]:
        """For a step whose tasks all run at once, and can wait for each other."""
        return RDDBarrier(self)

    def cleanShuffleDependencies(self, blocking: bool = False) -> None:
        """Has no effect: shuffle files go as soon as no RDD needs them."""

    def getResourceProfile(self) -> None:
        return None

    def withResources(self, profile: object) -> NoReturn:
        raise NeedsJvmError("RDD.withResources")

    def toDF(self, schema: Schema = None, sampleRatio: float | None = None) -> DataFrame:
        """A frame of these records, as `SparkSession.createDataFrame` makes it."""
        from firesteel.sql import SQLContext

        return SQLContext(self.ctx).createDataFrame(self, schema, sampleRatio)

    @property
    def _jrdd(self) -> NoReturn:
        raise NeedsJvmAttribute("RDD._jrdd")

    map = narrow.map_
    flatMap = narrow.flatMap
    filter = narrow.filter_
    mapPartitions = narrow.mapPartitions
    mapPartitionsWithIndex = narrow.mapPartitionsWithIndex
    mapPartitionsWithSplit = narrow.mapPartitionsWithIndex
    keyBy = narrow.keyBy
    keys = narrow.keys
    values = narrow.values
    mapValues = narrow.mapValues
    flatMapValues = narrow.flatMapValues
    glom = narrow.glom
    pipe = narrow.pipe

    union = reshaping.union
    __add__ = reshaping.union
    coalesce = reshaping.coalesce
    repartition = reshaping.repartition
    cartesian = reshaping.cartesian
    zip = reshaping.zip_
    zipWithIndex = reshaping.zipWithIndex
    zipWithUniqueId = reshaping.zipWithUniqueId

    partitionBy = keyed.partitionBy
    combineByKey = keyed.combineByKey
    reduceByKey = keyed.reduceByKey
    foldByKey = keyed.foldByKey
    aggregateByKey = keyed.aggregateByKey
    distinct = keyed.distinct
    groupByKey = keyed.groupByKey
    groupBy = keyed.groupBy
    cogroup = keyed.cogroup
    groupWith = keyed.groupWith
    join = keyed.join
    leftOuterJoin = keyed.leftOuterJoin
    rightOuterJoin = keyed.rightOuterJoin
    fullOuterJoin = keyed.fullOuterJoin
    subtractByKey = keyed.subtractByKey
    subtract = keyed.subtract
    intersection = keyed.intersection

    sortByKey = sorting.sortByKey
    sortBy = sorting.sortBy
    repartitionAndSortWithinPartitions = sorting.repartitionAndSortWithinPartitions

    sample = sampling.sample
    sampleByKey = sampling.sampleByKey
    randomSplit = sampling.randomSplit
    takeSample = sampling.takeSample

    cache = keeping.cache
    persist = keeping.persist
    unpersist = keeping.unpersist
    getStorageLevel = keeping.getStorageLevel
    checkpoint = keeping.checkpoint
    localCheckpoint = keeping.localCheckpoint
    isCheckpointed = keeping.isCheckpointed
    isLocallyCheckpointed = keeping.isLocallyCheckpointed
    getCheckpointFile = keeping.getCheckpointFile

    collect = actions.collect
    collectAsMap = actions.collectAsMap
    collectWithJobGroup = actions.collectWithJobGroup
    toLocalIterator = actions.toLocalIterator
    count = actions.count
    take = actions.take
    first = actions.first
    isEmpty = actions.isEmpty
    foreach = actions.foreach
    foreachPartition = actions.foreachPartition
    reduce = actions.reduce
    treeReduce = actions.treeReduce
    fold = actions.fold
    aggregate = actions.aggregate
    treeAggregate = actions.treeAggregate
    max = actions.max_
    min = actions.min_
    top = actions.top
    takeOrdered = actions.takeOrdered
    countByValue = actions.countByValue
    countByKey = actions.countByKey
    reduceByKeyLocally = actions.reduceByKeyLocally
    lookup = actions.lookup

    sum = numeric.sum_
    stats = numeric.stats
    mean = numeric.mean
    variance = numeric.variance
    stdev = numeric.stdev
    sampleVariance = numeric.sampleVariance
    sampleStdev = numeric.sampleStdev
    histogram = numeric.histogram
    countApprox = numeric.countApprox
    sumApprox = numeric.sumApprox
    meanApprox = numeric.meanApprox
    countApproxDistinct = numeric.countApproxDistinct

    saveAsTextFile = saving.saveAsTextFile
    saveAsPickleFile = saving.saveAsPickleFile
    saveAsSequenceFile = saving.saveAsSequenceFile
    saveAsHadoopFile = saving.saveAsHadoopFile
    saveAsNewAPIHadoopFile = saving.saveAsNewAPIHadoopFile
    saveAsHadoopDataset = saving.saveAsHadoopDataset
    saveAsNewAPIHadoopDataset = saving.saveAsHadoopDataset


PipelinedRDD = RDD


class RDDBarrier(Generic[T]):
    """An RDD whose next step runs as a barrier stage."""

    def __init__(self, rdd: RDD[T]) -> None:
        self.rdd = rdd

    def mapPartitions(
        self, f: Callable[[Iterable[T]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        return self.mapPartitionsWithIndex(lambda _, records: f(records), preservesPartitioning)

    def mapPartitionsWithIndex(
        self, f: Callable[[int, Iterable[T]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        mapped = self.rdd.mapPartitionsWithIndex(f, preservesPartitioning)
        mapped._is_barrier = True
        return mapped
