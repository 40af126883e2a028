"""Actions that write files. A folder appears whole, with `_SUCCESS`, or not at all."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any

from firesteel import _hadoop, _native
from firesteel.errors import NeedsJvmError, Py4JJavaError

if TYPE_CHECKING:
    from firesteel.rdd import RDD

Location = str | os.PathLike[str]
Conf = Mapping[str, str] | None
# A folder, and Hadoop properties for it alone.
Target = tuple[Location, dict[str, str]]

_IO = "org.apache.hadoop.io."
_WRITABLES: dict[type, str] = {
    type(None): "NullWritable",
    bool: "BooleanWritable",
    int: "IntWritable",
    float: "DoubleWritable",
    str: "Text",
    bytes: "BytesWritable",
    bytearray: "BytesWritable",
    dict: "MapWritable",
}
_PICKLED_TOGETHER = 256


def saveAsTextFile(
    self: RDD[Any], path: Location, compressionCodecClass: str | None = None
) -> None:
    """Writes a line for each record: its `str`, or the bytes themselves."""
    self._run(_native.save_text, (path, {}), "part-", compressionCodecClass)


def saveAsPickleFile(self: RDD[Any], path: Location, batchSize: int = 10) -> None:
    """Writes the records for `SparkContext.pickleFile`, here or on Spark."""

    def batches(records: Iterable[Any]) -> Iterator[tuple[None, bytes]]:
        rest = iter(records)
        while batch := list(islice(rest, max(batchSize, _PICKLED_TOGETHER))):
            yield None, _hadoop.pickle_batch(batch)

    classes = [_IO + "NullWritable", _IO + "BytesWritable"]
    self.mapPartitions(batches)._run(_native.save_sequence, (path, {}), "part-", classes, None)


def saveAsSequenceFile(
    self: RDD[Any], path: Location, compressionCodecClass: str | None = None
) -> None:
    """Writes pairs as the Writables that suit the first. Integers get 64 bits if one needs them."""
    _save_sequence(self, (path, {}), "part-", [None, None], compressionCodecClass)


def _save_sequence(
    self: RDD[Any], target: Target, prefix: str, named: list[str | None], codec: str | None
) -> None:
    first = (None, None) if all(named) else next(iter(self.take(1)), (None, None))
    classes = [name or _writable_for(part) for name, part in zip(named, first, strict=True)]
    try:
        self._run(_native.save_sequence, target, prefix, classes, codec)
    except Py4JJavaError as error:
        if not str(error).startswith("OverflowError") or _IO + "IntWritable" not in classes:
            raise
        sizes = self.map(
            lambda pair: [isinstance(n, int) and not -(2**31) <= n < 2**31 for n in pair]
        )
        too_large = sizes.reduce(lambda a, b: [a[0] or b[0], a[1] or b[1]])
        for at in (0, 1):
            classes[at] = _IO + "LongWritable" if too_large[at] and not named[at] else classes[at]
        self._run(_native.save_sequence, target, prefix, classes, codec)


def _writable_for(value: object) -> str:
    for kind, name in _WRITABLES.items():
        if isinstance(value, kind):
            return _IO + name
    raise NeedsJvmError(f"Writing a {type(value).__name__} to a SequenceFile")


def saveAsHadoopFile(
    self: RDD[Any],
    path: Location,
    outputFormatClass: str,
    keyClass: str | None = None,
    valueClass: str | None = None,
    keyConverter: str | None = None,
    valueConverter: str | None = None,
    conf: Conf = None,
    compressionCodecClass: str | None = None,
) -> None:
    """Writes pairs in Hadoop's text or SequenceFile output format."""
    _hadoop.refuse_converters(keyConverter, valueConverter)

    def setting(name: str) -> str | None:
        return _hadoop.setting(self.ctx, conf, name)

    codec = compressionCodecClass
    if codec is None and setting("mapreduce.output.fileoutputformat.compress") == "true":
        codec = setting("mapreduce.output.fileoutputformat.compress.codec") or "deflate"
    target = (path, _hadoop.as_text(conf))
    prefix = "part-r-" if ".mapreduce." in outputFormatClass else "part-"
    match _hadoop.short_name(outputFormatClass):
        case "SequenceFileOutputFormat":
            _save_sequence(self, target, prefix, [keyClass, valueClass], codec)
        case "TextOutputFormat":
            separator = setting("mapreduce.output.textoutputformat.separator") or "\t"
            lines = self.map(
                lambda pair: separator.join(_as_text(part) for part in pair if part is not None)
            )
            lines._run(_native.save_text, target, prefix, codec)
        case _:
            raise NeedsJvmError(outputFormatClass)


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def saveAsNewAPIHadoopFile(
    self: RDD[Any],
    path: Location,
    outputFormatClass: str,
    keyClass: str | None = None,
    valueClass: str | None = None,
    keyConverter: str | None = None,
    valueConverter: str | None = None,
    conf: Conf = None,
) -> None:
    """The same as `saveAsHadoopFile`."""
    saveAsHadoopFile(
        self, path, outputFormatClass, keyClass, valueClass, keyConverter, valueConverter, conf
    )


def saveAsHadoopDataset(
    self: RDD[Any], conf: Conf, keyConverter: str | None = None, valueConverter: str | None = None
) -> None:
    """Like `saveAsHadoopFile`, with the folder, the format and the classes named in `conf`."""
    saveAsHadoopFile(
        self,
        _hadoop.required(self.ctx, conf, "mapreduce.output.fileoutputformat.outputdir"),
        _hadoop.required(self.ctx, conf, "mapreduce.job.outputformat.class"),
        _hadoop.setting(self.ctx, conf, "mapreduce.job.output.key.class"),
        _hadoop.setting(self.ctx, conf, "mapreduce.job.output.value.class"),
        keyConverter,
        valueConverter,
        conf,
    )
