"""The methods of `SparkContext` that start, label and cancel jobs."""

from __future__ import annotations

import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from firesteel import _alias, _native, accumulators
from firesteel._worker import Settings
from firesteel.conf import SparkConf
from firesteel.errors import Py4JJavaError, PySparkRuntimeError, PythonException
from firesteel.util import local

if TYPE_CHECKING:
    from firesteel.context import SparkContext
    from firesteel.rdd import RDD

T = TypeVar("T")
U = TypeVar("U")

_GROUP = "spark.jobGroup.id"
_TAGS = "spark.job.tags"


@contextmanager
def scope(self: SparkContext, counted: bool = True) -> Iterator[_native.Scope]:
    """The scope for this thread's next job. Accumulators are up to date after it."""
    if self._pid != os.getpid():
        raise PySparkRuntimeError("a forked process cannot use its parent's context: use threads")
    properties = local.properties
    settings = Settings(
        sys.path, Path.cwd(), self._scratch, len(self._added), _alias.is_installed(), properties
    )
    name = properties.get("spark.scheduler.pool", "") if self._pools is not None else ""
    pool = (name, *(self._pools or {}).get(name, (1, 0)))
    tags, description = list(getJobTags(self)), properties.get("spark.job.description")
    try:
        yield self._engine.scope(
            pickle.dumps(settings), properties.get(_GROUP), tags, pool, counted, description
        )
    except PythonException as error:
        if self._has_had_session:
            raise
        raise Py4JJavaError(*error.args) from None
    finally:
        accumulators.apply_updates(self._engine.take_updates)


def fair_pools(conf: SparkConf) -> dict[str, tuple[int, int]] | None:
    """Each named pool's weight and minimum share, or None if jobs run first in, first out."""
    if conf.get("spark.scheduler.mode", "FIFO").upper() != "FAIR":
        return None
    file = conf.get("spark.scheduler.allocation.file")
    if file is None:
        return {}
    from xml.etree import ElementTree

    return {
        pool.attrib["name"]: (
            int(pool.findtext("weight", "1")),
            int(pool.findtext("minShare", "0")),
        )
        for pool in ElementTree.parse(file.removeprefix("file://")).iter("pool")
    }


def runJob(
    self: SparkContext,
    rdd: RDD[T],
    partitionFunc: Callable[[Iterable[T]], Iterable[U]],
    partitions: Sequence[int] | None = None,
    allowLocal: bool = False,
) -> list[U]:
    """What `partitionFunc` gives for each of `partitions`, or of all, in one list."""
    return rdd.mapPartitions(partitionFunc)._run(
        _native.collect, None if partitions is None else list(partitions), _native.Series()
    )


def setLocalProperty(self: SparkContext, key: str, value: str | None) -> None:
    """Sets a property that this thread's tasks can read. None removes it."""
    if value is None:
        local.properties.pop(key, None)
    else:
        local.properties[key] = value


def getLocalProperty(self: SparkContext, key: str) -> str | None:
    return local.properties.get(key)


def setJobGroup(
    self: SparkContext, groupId: str, description: str, interruptOnCancel: bool = False
) -> None:
    """Puts this thread's jobs in a group, by which they can be found and cancelled."""
    setLocalProperty(self, _GROUP, groupId)
    setJobDescription(self, description)
    setInterruptOnCancel(self, interruptOnCancel)


def setJobDescription(self: SparkContext, value: str | None) -> None:
    setLocalProperty(self, "spark.job.description", value)


def setInterruptOnCancel(self: SparkContext, interruptOnCancel: bool) -> None:
    """Only records the wish: a cancelled task is always stopped."""
    setLocalProperty(self, "spark.job.interruptOnCancel", str(interruptOnCancel).lower())


def addJobTag(self: SparkContext, tag: str) -> None:
    """Tags this thread's jobs."""
    if not tag or "," in tag:
        raise ValueError("a tag must not be empty or have a comma")
    _set_tags(self, getJobTags(self) | {tag})


def removeJobTag(self: SparkContext, tag: str) -> None:
    _set_tags(self, getJobTags(self) - {tag})


def clearJobTags(self: SparkContext) -> None:
    _set_tags(self, set())


def getJobTags(self: SparkContext) -> set[str]:
    return set(filter(None, local.properties.get(_TAGS, "").split(",")))


def _set_tags(self: SparkContext, tags: set[str]) -> None:
    setLocalProperty(self, _TAGS, ",".join(sorted(tags)) or None)


def cancelJobGroup(self: SparkContext, groupId: str) -> None:
    self._engine.cancel(group=groupId)


def cancelJobsWithTag(self: SparkContext, tag: str) -> None:
    self._engine.cancel(tag=tag)


def cancelAllJobs(self: SparkContext) -> None:
    self._engine.cancel()
