"""The values of one key."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class ResultIterable(Generic[T]):
    """Has a length, and can be iterated again and again. A large one is read from disk."""

    __slots__ = ("_values",)

    def __init__(self, data: Iterable[T]) -> None:
        self._values: Any = data

    @property
    def data(self) -> list[T]:
        """All values in memory."""
        return self._values if isinstance(self._values, list) else list(self._values)

    def __iter__(self) -> Iterator[T]:
        values: Iterable[T] = self._values
        return iter(values)

    def __len__(self) -> int:
        return len(self._values)

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[list[T]]]:
        return ResultIterable, (self.data,)
