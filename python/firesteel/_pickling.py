"""Pickles functions for the workers, and the records that the engine does not encode itself."""

import io
import marshal
import pickle
import threading
from functools import cache
from types import CodeType
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle

from firesteel import _native, _scratch, broadcast

# For each class that has been seen, the file that defines it, or None if it can be imported.
_definitions: WeakKeyDictionary[type, str | None] = WeakKeyDictionary()
_idle = threading.local()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """For the same interpreter, so code can be marshalled, which keeps its file for tracebacks."""

    def __init__(self) -> None:
        self.buffer = io.BytesIO()
        super().__init__(self.buffer)

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)

    def dumps(self, value: object) -> bytes:
        self.dump(value)
        pickled = self.buffer.getvalue()
        self.buffer.seek(0)
        self.buffer.truncate()
        self.clear_memo()
        return pickled


def dump_function(function: object) -> _native.Function:
    """Captures `function` as it is now, with the broadcasts that it refers to."""
    with broadcast.captured() as broadcasts:
        try:
            pickled = _Pickler().dumps(function)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise pickle.PicklingError(f"Could not serialize object: {cause}") from error
    return _native.Function(pickled, list(broadcasts.items()))


def load_function(pickled: bytes, broadcasts: list[tuple[int, _native.Blob]]) -> Any:
    broadcast.receive(broadcasts)
    return pickle.loads(pickled)


def forget_classes() -> None:
    """A class, and the globals that its methods read, may have changed since it was written."""
    _definitions.clear()
    _defined.cache_clear()


class _RecordPickler(_Pickler):
    """A class of the main script cannot be imported, and its definition is far larger than a
    record. So the definition goes to a scratch file, once, and each record names that."""

    def reducer_override(self, value: object) -> Any:
        if not isinstance(value, type):
            return super().reducer_override(value)
        try:
            definition = _definitions[value]
        except KeyError:
            importable = super().reducer_override(value) is NotImplemented
            definition = _definitions[value] = None if importable else _define(value)
        return NotImplemented if definition is None else (_defined, (definition,))


def _define(cls: type) -> str:
    from hashlib import blake2b

    pickled = _Pickler().dumps(cls)
    name = blake2b(pickled, digest_size=8).hexdigest()
    if not _scratch.published(name).exists():
        _scratch.publish(name, pickled)
    return name


@cache
def _defined(name: str) -> Any:
    return pickle.loads(_scratch.published(name).read_bytes())


def dump_record(record: object) -> bytes:
    # A pickler that fails is not put back.
    pickler: _RecordPickler = vars(_idle).pop("pickler", None) or _RecordPickler()
    pickled = pickler.dumps(record)
    _idle.pickler = pickler
    return pickled
