"""The methods of `SparkContext` that make RDDs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeVar

from firesteel import _hadoop, _native, _pickling
from firesteel._native import Format, Partitioning
from firesteel.errors import NeedsJvmError
from firesteel.rdd import RDD, reshaping

if TYPE_CHECKING:
    from firesteel.context import SparkContext

T = TypeVar("T")
Location = str | os.PathLike[str]
Conf = Mapping[str, str] | None

_LARGEST_BATCH = 1024
# A comma separates paths, except between a glob's braces.
_SEPARATOR = re.compile(r",(?![^{]*\})")


def parallelize(self: SparkContext, c: Iterable[T], numSlices: int | None = None) -> RDD[T]:
    """The RDD of a collection as it is now."""
    slices = self.defaultParallelism if numSlices is None else int(numSlices)
    if slices < 1:
        raise ValueError("the number of slices must be at least 1")
    if isinstance(c, range):
        numbers: Any = c
        size = len(numbers)
        return parallelize(self, [], slices).mapPartitionsWithIndex(
            lambda at, _: numbers[int(at * size / slices) : int((at + 1) * size / slices)]
        )
    records: Any = c if type(c) is list else list(c)
    # PySpark deals out whole batches, and programs can see that.
    batch = max(1, min(len(records) // slices, self._batch_size or _LARGEST_BATCH))
    batches = -(-len(records) // batch)
    ends = [min(len(records), at * batches // slices * batch) for at in range(slices + 1)]
    sizes = [end - start for start, end in pairwise(ends)]
    _pickling.forget_classes()
    return _in_memory(self, "parallelize", records, sizes)


def _in_memory(self: SparkContext, operator: str, records: list[T], sizes: list[int]) -> RDD[T]:
    rdd: RDD[T] = RDD(_native.parallelize(self._engine, records, sizes), self)
    rdd._operator = operator
    return rdd


def range_(
    self: SparkContext,
    start: int,
    end: int | None = None,
    step: int = 1,
    numSlices: int | None = None,
) -> RDD[int]:
    """The RDD of the numbers that Python's `range` gives."""
    return parallelize(
        self, range(0, start, step) if end is None else range(start, end, step), numSlices
    )


def emptyRDD(self: SparkContext) -> RDD[Any]:
    """An RDD with no partitions."""
    return _in_memory(self, "emptyRDD", [], [])


def union(self: SparkContext, rdds: Sequence[RDD[T]]) -> RDD[T]:
    """The records of all the RDDs."""
    united = reshaping.union_of(list(rdds)) if rdds else emptyRDD(self)
    # PySpark forgets the partitioner here, which shows in the partition counts of later joins.
    united.partitioner = None
    return united


def read(
    self: SparkContext,
    locations: Location | list[str],
    format: Format,
    partitioning: Partitioning,
    conf: Conf = None,
) -> RDD[Any]:
    if not isinstance(locations, list):
        text = os.fspath(locations)
        locations = [text] if os.path.lexists(text) else _SEPARATOR.split(text)
    recursive = _hadoop.setting(self, conf, "mapreduce.input.fileinputformat.input.dir.recursive")
    graph = _native.read(
        self._engine, locations, format, partitioning, recursive == "true", _hadoop.as_text(conf)
    )
    return RDD[Any](graph, self).setName(",".join(locations))


def _at_least(self: SparkContext, partitions: int | None) -> Partitioning:
    return Partitioning.Hadoop(partitions or self.defaultMinPartitions)


def textFile(
    self: SparkContext, name: Location, minPartitions: int | None = None, use_unicode: bool = True
) -> RDD[str]:
    """The lines of files, folders or globs, separated by commas. Files may be compressed."""
    format = Format.Lines(_hadoop.delimiter(self, None), use_unicode, offsets=False)
    return read(self, name, format, _at_least(self, minPartitions))


def wholeTextFiles(
    self: SparkContext, path: Location, minPartitions: int | None = None, use_unicode: bool = True
) -> RDD[tuple[str, str]]:
    """Each file's address and its text."""
    groups = Partitioning.Groups(minPartitions or self.defaultMinPartitions)
    return read(self, path, Format.Whole(decompress=True, unicode=use_unicode), groups)


def binaryFiles(
    self: SparkContext, path: Location, minPartitions: int | None = None
) -> RDD[tuple[str, bytes]]:
    """Each file's address and its bytes as they are stored."""
    groups = Partitioning.Groups(max(minPartitions or 0, self.defaultParallelism))
    return read(self, path, Format.Whole(decompress=False, unicode=False), groups)


def binaryRecords(self: SparkContext, path: Location, recordLength: int) -> RDD[bytes]:
    """The records of files in which all have the same length."""
    return read(self, path, Format.Fixed(recordLength, offsets=False), _at_least(self, 1))


def sequenceFile(
    self: SparkContext,
    path: Location,
    keyClass: str | None = None,
    valueClass: str | None = None,
    keyConverter: str | None = None,
    valueConverter: str | None = None,
    minSplits: int | None = None,
    batchSize: int = 0,
) -> RDD[tuple[Any, Any]]:
    """The pairs in SequenceFiles of Hadoop's basic Writables."""
    _hadoop.refuse_converters(keyConverter, valueConverter)
    return read(self, path, Format.Sequence(), _at_least(self, minSplits))


def pickleFile(self: SparkContext, name: Location, minPartitions: int | None = None) -> RDD[Any]:
    """The records that `saveAsPickleFile` wrote, here or on Spark."""
    return sequenceFile(self, name, minSplits=minPartitions).values().flatMap(_hadoop.unpickle)


def hadoopFile(
    self: SparkContext,
    path: Location,
    inputFormatClass: str,
    keyClass: str,
    valueClass: str,
    keyConverter: str | None = None,
    valueConverter: str | None = None,
    conf: Conf = None,
    batchSize: int = 0,
) -> RDD[tuple[Any, Any]]:
    """The pairs of a text, key-value, N-line, fixed-length or SequenceFile input format."""
    _hadoop.refuse_converters(keyConverter, valueConverter)

    def setting(name: str, default: str = "") -> str:
        return _hadoop.setting(self, conf, name) or default

    # Hadoop's newer API takes no hint, and cuts by blocks.
    partitioning = _at_least(self, 1 if ".mapreduce." in inputFormatClass else None)
    delimiter = _hadoop.delimiter(self, conf)
    match _hadoop.short_name(inputFormatClass):
        case "TextInputFormat":
            format = Format.Lines(delimiter, unicode=True, offsets=True)
        case "NLineInputFormat":
            format = Format.Lines(delimiter, unicode=True, offsets=True)
            partitioning = Partitioning.Lines(
                int(setting("mapreduce.input.lineinputformat.linespermap", "1"))
            )
        case "KeyValueTextInputFormat":
            separator = setting(
                "mapreduce.input.keyvaluelinerecordreader.key.value.separator", "\t"
            )
            format = Format.KeyValue(delimiter, separator.encode()[0])
        case "FixedLengthInputFormat":
            length = int(setting("fixedlengthinputformat.record.length", "0"))
            format = Format.Fixed(length, offsets=True)
        case "SequenceFileInputFormat":
            format = Format.Sequence()
        case _:
            raise NeedsJvmError(inputFormatClass)
    return read(self, path, format, partitioning, conf)


def hadoopRDD(
    self: SparkContext,
    inputFormatClass: str,
    keyClass: str,
    valueClass: str,
    keyConverter: str | None = None,
    valueConverter: str | None = None,
    conf: Conf = None,
    batchSize: int = 0,
) -> RDD[tuple[Any, Any]]:
    """Like `hadoopFile`, with the input named in `conf`."""
    path = _hadoop.required(self, conf, "mapreduce.input.fileinputformat.inputdir")
    return hadoopFile(
        self, path, inputFormatClass, keyClass, valueClass, keyConverter, valueConverter, conf
    )
