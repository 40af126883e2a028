"""Reduces an output to a digest that can be compared between contestants, in constant memory."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Digest:
    lines: int
    checksum: int


def lines_of(output: Path) -> Iterator[bytes]:
    """The lines of a file, or of a committed folder's parts in name order."""
    parts = [output]
    if output.is_dir():
        (output / "_SUCCESS").stat()
        parts = sorted(output.glob("part-*"))
    for part in parts:
        with part.open("rb") as file:
            yield from file


def in_order(output: Path) -> Digest:
    return ordered(lines_of(output))


def in_order_without_last_tab(output: Path) -> Digest:
    """Streaming, like Hadoop, puts a tab after a line that has no value."""
    return ordered(line.rstrip(b"\t\n") for line in lines_of(output))


def ordered(output: Iterator[bytes]) -> Digest:
    lines = checksum = 0
    for line in output:
        lines += 1
        checksum = zlib.crc32(line, checksum)
    return Digest(lines, checksum)


def in_any_order(output: Path) -> Digest:
    """Comparable only within one process, since Python seeds its hash afresh in each."""
    lines = checksum = 0
    for line in lines_of(output):
        lines += 1
        checksum += hash(line)
    return Digest(lines, checksum % 2**64)
