"""Persistence and checkpoints."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from firesteel import _hadoop, _jobs, _native
from firesteel._native import Format, Partitioning
from firesteel.errors import Py4JJavaError
from firesteel.rdd._types import T
from firesteel.storagelevel import StorageLevel

if TYPE_CHECKING:
    from firesteel.rdd import RDD

# RDDs that the next job which needs them will checkpoint.
_marked: WeakSet[RDD[Any]] = WeakSet()


@dataclass
class Kept:
    level: StorageLevel = StorageLevel.NONE
    # The graph and the narrow step that persisting replaced.
    plain: tuple[_native.Graph, tuple[str, object] | None] | None = None
    # Where a reliable checkpoint goes. A local one has no folder.
    folder: str | None = None
    is_local: bool = False


def persist(self: RDD[T], storageLevel: StorageLevel = StorageLevel.MEMORY_ONLY) -> RDD[T]:
    """Keeps each partition when a job first computes it. What memory cannot hold goes to disk."""
    if self._kept.level not in (StorageLevel.NONE, storageLevel):
        raise Py4JJavaError("cannot change the storage level of an RDD: unpersist it first")
    if storageLevel != StorageLevel.NONE:
        _hold(self, storageLevel.useMemory)
        self._kept.level, self.is_cached = storageLevel, True
    return self


def _hold(self: RDD[T], in_memory: bool) -> None:
    if self._kept.plain is None:
        self._kept.plain = (self._graph(), self._step)
        self._built, self._step = _native.persist(self._graph(), in_memory), None


def cache(self: RDD[T]) -> RDD[T]:
    """`persist` at the default level."""
    return persist(self)


def unpersist(self: RDD[T], blocking: bool = False) -> RDD[T]:
    """Drops the kept partitions, and keeps no more."""
    if self._kept.plain is not None:
        _native.unpersist(self._graph())
        self._built, self._step = self._kept.plain
    self._kept.level, self._kept.plain, self.is_cached = StorageLevel.NONE, None, False
    return self


def getStorageLevel(self: RDD[T]) -> StorageLevel:
    return self._kept.level


def checkpoint(self: RDD[T]) -> None:
    """The next job that needs this RDD writes it to the checkpoint folder, and cuts its lineage."""
    if self.ctx._checkpoint_dir is None:
        raise Py4JJavaError("Checkpoint directory has not been set: call setCheckpointDir first")
    if not self.is_checkpointed:
        self._kept.folder = f"{self.ctx._checkpoint_dir}/rdd-{self.id()}"
        _mark(self)


def localCheckpoint(self: RDD[T]) -> None:
    """Like `checkpoint`, but kept as the cache is."""
    if not self.is_checkpointed:
        self._kept.is_local = True
        _mark(self)


def _mark(self: RDD[T]) -> None:
    # An RDD that is built on this one before the checkpoint is written shares its computation.
    _hold(self, in_memory=True)
    self.is_checkpointed = True
    _marked.add(self)


def isCheckpointed(self: RDD[T]) -> bool:
    """Whether a checkpoint has been written."""
    return self.is_checkpointed and self not in _marked


def isLocallyCheckpointed(self: RDD[T]) -> bool:
    return self._kept.is_local


def getCheckpointFile(self: RDD[T]) -> str | None:
    return self._kept.folder if isCheckpointed(self) else None


def write_checkpoints(target: RDD[Any]) -> None:
    """Writes those that are due in the lineage of `target`."""
    seen, stack = set(), [target]
    while stack and _marked:
        rdd = stack.pop()
        if rdd in _marked:
            _write(rdd)
        elif rdd not in seen:
            seen.add(rdd)
            stack += rdd._parents


def _write(rdd: RDD[Any]) -> None:
    _marked.discard(rdd)
    try:
        if folder := rdd._kept.folder:
            rdd.saveAsPickleFile(folder)
            parts = _native.read(
                rdd.ctx._engine, [folder], Format.Sequence(), Partitioning.Files(), False, {}
            )
            graph = rdd._derive("checkpoint", parts, []).values().flatMap(_hadoop.unpickle)._graph()
        else:
            kept = _native.persist(rdd._graph(), in_memory=True)
            with _jobs.scope(rdd.ctx) as scope:
                _native.count(kept, scope)
            graph = _native.cut_lineage(kept)
    except BaseException:
        _marked.add(rdd)
        raise
    rdd._built, rdd._step, rdd._parents, rdd._kept.plain = graph, None, (), None
    if rdd.is_cached and rdd._kept.folder:
        _hold(rdd, rdd._kept.level.useMemory)
