"""Totals that tasks add to, and the driver reads."""

import itertools
import pickle
import threading
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

import cloudpickle

from firesteel.errors import PySparkRuntimeError

T = TypeVar("T")


class AccumulatorParam(Generic[T]):
    """Says how values of some type are accumulated."""

    def zero(self, value: T) -> T:
        """A neutral value of the same shape as `value`."""
        raise NotImplementedError

    def addInPlace(self, value1: T, value2: T) -> T:
        """The sum of the two. It may change and return the first."""
        raise NotImplementedError


class AddingAccumulatorParam(AccumulatorParam[T]):
    """Accumulates with `+=`."""

    def __init__(self, zero_value: T) -> None:
        self.zero_value = zero_value

    def zero(self, value: T) -> T:
        return self.zero_value

    def addInPlace(self, value1: Any, value2: T) -> Any:
        value1 += value2
        return value1


class Accumulator(Generic[T]):
    """A total. Each partition counts once in each action that computes it, whatever is retried."""

    def __init__(self, aid: int, value: T, accum_param: AccumulatorParam[T]) -> None:
        self.aid = aid
        self.accum_param = accum_param
        self._value = value
        _on_driver[aid] = self

    @property
    def value(self) -> T:
        """The total so far. Only the driver can read or set it."""
        self._check_on_driver()
        return self._value

    @value.setter
    def value(self, value: T) -> None:
        self._check_on_driver()
        self._value = value

    def add(self, term: T) -> None:
        # Not overridden itself: a pickled `total.add` keeps its function, whatever `total` becomes.
        self._add(term)

    def _add(self, term: T) -> None:
        with _lock:
            self._value = self.accum_param.addInPlace(self._value, term)

    def __iadd__(self, term: T) -> "Accumulator[T]":
        self._add(term)
        return self

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return _restore, (self.aid, self.accum_param.zero(self._value), self.accum_param)

    def __str__(self) -> str:
        return str(self._value)

    def __repr__(self) -> str:
        return f"Accumulator<id={self.aid}, value={self._value}>"

    def _check_on_driver(self) -> None:
        if isinstance(self, _InTask):
            raise PySparkRuntimeError("an accumulator's value cannot be used inside tasks")


class _InTask(Accumulator[T]):
    """All copies of an accumulator add to the one part of the running task."""

    def __init__(self, aid: int, zero: T, accum_param: AccumulatorParam[T]) -> None:
        self.aid, self._value, self.accum_param = aid, zero, accum_param

    def _add(self, term: T) -> None:
        # A copy, since `zero` may return the same mutable value each time.
        part = (
            _parts[self.aid] if self.aid in _parts else pickle.loads(cloudpickle.dumps(self._value))
        )
        _parts[self.aid] = self.accum_param.addInPlace(part, term)


INT_ACCUMULATOR_PARAM = AddingAccumulatorParam(0)
FLOAT_ACCUMULATOR_PARAM = AddingAccumulatorParam(0.0)
COMPLEX_ACCUMULATOR_PARAM = AddingAccumulatorParam(0j)

_ids = itertools.count()
_lock = threading.RLock()
_on_driver: WeakValueDictionary[int, Accumulator[Any]] = WeakValueDictionary()
_parts: dict[int, Any] = {}


def create(value: T, param: AccumulatorParam[T] | None) -> Accumulator[T]:
    if param is None:
        kind = next((kind for kind in (int, float, complex) if isinstance(value, kind)), None)
        if kind is None:
            raise TypeError(f"an accumulator of {type(value)} needs an AccumulatorParam")
        param = AddingAccumulatorParam[Any](kind())
    return Accumulator(next(_ids), value, param)


def _restore(aid: int, zero: T, param: AccumulatorParam[T]) -> Accumulator[T]:
    return _on_driver.get(aid) or _InTask(aid, zero, param)


def take_updates() -> bytes | None:
    """What the running task has added since the last call."""
    pickled: bytes | None = cloudpickle.dumps(_parts) if _parts else None
    forget_task()
    return pickled


def forget_task() -> None:
    _parts.clear()


def apply_updates(take: Callable[[], Iterable[bytes]]) -> None:
    # Under the lock, so that no other thread reads a total while its updates are on their way.
    with _lock:
        for updates in take():
            for aid, part in pickle.loads(updates).items():
                if accumulator := _on_driver.get(aid):
                    accumulator.add(part)
