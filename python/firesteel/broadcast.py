"""Read-only values that each worker is sent once."""

import itertools
import pickle
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Generic, TypeVar
from weakref import WeakValueDictionary

import cloudpickle

from firesteel import _native, _scratch
from firesteel.errors import PySparkRuntimeError

T = TypeVar("T")


class Broadcast(Generic[T]):
    """A value as it was when `SparkContext.broadcast` was called."""

    _blob: _native.Blob | None = None

    def __init__(
        self,
        sc: object = None,
        value: T | None = None,
        pickle_registry: object = None,
        path: str | None = None,
        sock_file: object = None,
    ) -> None:
        self._id = next(_ids)
        self._blob = _native.Blob(Path(path).read_bytes() if path else cloudpickle.dumps(value))
        _on_driver[self._id] = self

    @property
    def value(self) -> T:
        """The value. Tasks must not change it."""
        try:
            return self._value
        except AttributeError:
            pass
        self._value: T = self._contents().load()
        return self._value

    def unpersist(self, blocking: bool = False) -> None:
        """Has no effect: the workers' copies go when the driver has no more use for them."""

    def destroy(self, blocking: bool = False) -> None:
        """Lets the value go. New functions cannot use it."""
        self._blob = None

    def dump(self, value: T, f: IO[bytes]) -> None:
        with f:
            cloudpickle.dump(value, f)

    def load(self, file: IO[bytes]) -> Any:
        return pickle.load(file)

    def load_from_path(self, path: str) -> Any:
        return pickle.loads(Path(path).read_bytes())

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[int]]:
        if (capturing := getattr(_capturing, "blobs", None)) is not None:
            capturing[self._id] = self._contents()
        elif not _scratch.published(self._file_name()).exists():
            # Inside a record or another broadcast, it may reach tasks that were never sent it.
            _scratch.publish(self._file_name(), cloudpickle.dumps(self._contents().load()))
        return _restore, (self._id,)

    def _file_name(self) -> str:
        return f"broadcast-{self._id}"

    def _contents(self) -> _native.Blob:
        if self._id not in _on_driver:
            if self._id not in _in_task:
                _in_task[self._id] = _native.Blob(
                    _scratch.published(self._file_name()).read_bytes()
                )
            return _in_task[self._id]
        if self._blob is None:
            raise PySparkRuntimeError("the broadcast was destroyed")
        return self._blob


_ids = itertools.count()
_on_driver: WeakValueDictionary[int, Broadcast[Any]] = WeakValueDictionary()
_in_task: dict[int, _native.Blob] = {}
_capturing = threading.local()


def _restore(id: int) -> Broadcast[Any]:
    if id in _on_driver:
        return _on_driver[id]
    handle: Broadcast[Any] = Broadcast.__new__(Broadcast)
    handle._id = id
    return handle


@contextmanager
def captured() -> Iterator[dict[int, _native.Blob]]:
    """Collects the broadcasts that this thread pickles."""
    _capturing.blobs = {}
    try:
        yield _capturing.blobs
    finally:
        _capturing.blobs = None


def receive(broadcasts: Iterable[tuple[int, _native.Blob]]) -> None:
    _in_task.update(broadcasts)


def forget_task() -> None:
    _in_task.clear()
