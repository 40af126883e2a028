"""Steps that work on one record, or one partition, at a time."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from firesteel.errors import PySparkRuntimeError
from firesteel.rdd._types import K, T, U, V

if TYPE_CHECKING:
    from firesteel.rdd import RDD


def map_(self: RDD[T], f: Callable[[T], U], preservesPartitioning: bool = False) -> RDD[U]:
    """Turns each record into another."""
    return self._then("map", f, preservesPartitioning)


def flatMap(
    self: RDD[T], f: Callable[[T], Iterable[U]], preservesPartitioning: bool = False
) -> RDD[U]:
    """Turns each record into any number of others."""
    return self._then("flatMap", f, preservesPartitioning)


def filter_(self: RDD[T], f: Callable[[T], object]) -> RDD[T]:
    """Keeps the records for which `f` is true."""
    return self._then("filter", f, True)


def mapPartitions(
    self: RDD[T], f: Callable[[Iterable[T]], Iterable[U]], preservesPartitioning: bool = False
) -> RDD[U]:
    """Turns the iterator over each partition into another."""
    return mapPartitionsWithIndex(self, partial(_without_index, f), preservesPartitioning)


def _without_index(f: Callable[[T], U], index: int, records: T) -> U:
    return f(records)


def mapPartitionsWithIndex(
    self: RDD[T], f: Callable[[int, Iterable[T]], Iterable[U]], preservesPartitioning: bool = False
) -> RDD[U]:
    """Like `mapPartitions`, with the partition's number first."""
    return self._then("mapPartitions", f, preservesPartitioning)


def keyBy(self: RDD[T], f: Callable[[T], K]) -> RDD[tuple[K, T]]:
    """Pairs each record with the key that `f` gives it."""
    return self._then("keyBy", f)


def keys(self: RDD[tuple[K, V]]) -> RDD[K]:
    return self._then("keys")


def values(self: RDD[tuple[K, V]]) -> RDD[V]:
    return self._then("values")


def mapValues(self: RDD[tuple[K, V]], f: Callable[[V], U]) -> RDD[tuple[K, U]]:
    """Turns each value into another. Keys stay in their partitions."""
    return self._then("mapValues", f, True)


def flatMapValues(self: RDD[tuple[K, V]], f: Callable[[V], Iterable[U]]) -> RDD[tuple[K, U]]:
    """Turns each value into any number of others, with the same key."""
    return self._then("flatMapValues", f, True)


def glom(self: RDD[T]) -> RDD[list[T]]:
    """Each partition as one list."""
    return mapPartitions(self, lambda records: iter([list(records)]))


def pipe(
    self: RDD[T], command: str, env: Mapping[str, str] | None = None, checkCode: bool = False
) -> RDD[str]:
    """The lines that a command prints for each partition's lines. No shell is involved, and `env`
    is its whole environment."""
    return mapPartitions(self, partial(_through, command, dict(env or {}), checkCode))


def _through(
    command: str, env: dict[str, str], check: bool, records: Iterable[object]
) -> Iterator[str]:
    import shlex
    from subprocess import PIPE, Popen

    process = Popen(shlex.split(command), env=env, stdin=PIPE, stdout=PIPE)
    stdin, stdout, failures = process.stdin, process.stdout, []
    assert stdin and stdout

    def feed() -> None:
        try:
            for record in records:
                line = str(record).rstrip("\n").encode() + b"\n"
                try:
                    stdin.write(line)
                except BrokenPipeError:
                    break
        except BaseException as error:
            failures.append(error)
            process.kill()
        with suppress(BrokenPipeError):
            stdin.close()

    feeder = threading.Thread(target=feed, daemon=True)
    feeder.start()
    try:
        yield from (line.rstrip(b"\n").decode() for line in stdout)
        process.wait()
    finally:
        process.kill()
        process.wait()
        stdout.close()
        feeder.join()
    if failures:
        raise failures[0]
    if check and process.returncode:
        raise PySparkRuntimeError(f"the command {command!r} ended with status {process.returncode}")
