"""Hadoop's names, and the layout of Spark's pickle files."""

from __future__ import annotations

import pickle
import struct
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NoReturn

import cloudpickle

from firesteel.errors import NeedsJvmAttribute, NeedsJvmError

if TYPE_CHECKING:
    from firesteel import _native
    from firesteel.context import SparkContext

_OLD_NAMES = {
    "mapreduce.input.fileinputformat.inputdir": "mapred.input.dir",
    "mapreduce.input.fileinputformat.input.dir.recursive": "mapred.input.dir.recursive",
    "mapreduce.input.lineinputformat.linespermap": "mapred.line.input.format.linespermap",
    "mapreduce.job.output.key.class": "mapred.output.key.class",
    "mapreduce.job.output.value.class": "mapred.output.value.class",
    "mapreduce.job.outputformat.class": "mapred.output.format.class",
    "mapreduce.output.fileoutputformat.compress": "mapred.output.compress",
    "mapreduce.output.fileoutputformat.compress.codec": "mapred.output.compression.codec",
    "mapreduce.output.fileoutputformat.outputdir": "mapred.output.dir",
    "mapreduce.output.textoutputformat.separator": "mapred.textoutputformat.separator",
}


class Configuration(dict[str, str]):
    """What programs reach as `sc._jsc.hadoopConfiguration()`."""

    def __init__(self, engine: _native.Context, properties: Mapping[str, str]) -> None:
        self._engine = engine
        for name, value in properties.items():
            self.set(name, value)

    def __repr__(self) -> str:
        """Shows no value, since any may be a secret."""
        return f"Configuration({', '.join(self)})"

    def set(self, name: str, value: object) -> None:
        self[name] = str(value)
        self._engine.set_property(name, self[name])

    def setBoolean(self, name: str, value: object) -> None:
        self.set(name, str(value).lower())

    setInt = setLong = setBoolean

    def unset(self, name: str) -> None:
        self.pop(name, None)
        self._engine.set_property(name, None)


class JavaContext:
    """What programs reach as `sc._jsc`."""

    def __init__(self, configuration: Configuration) -> None:
        self._configuration = configuration

    def hadoopConfiguration(self) -> Configuration:
        return self._configuration

    def __getattr__(self, name: str) -> NoReturn:
        raise NeedsJvmAttribute(f"SparkContext._jsc.{name}")


def as_text(conf: Mapping[str, str] | None) -> dict[str, str]:
    return {name: str(value) for name, value in (conf or {}).items()}


def setting(context: SparkContext, conf: Mapping[str, str] | None, name: str) -> str | None:
    settings = {**context._hadoop, **(conf or {})}
    return settings.get(name, settings.get(_OLD_NAMES.get(name, name)))


def required(context: SparkContext, conf: Mapping[str, str] | None, name: str) -> str:
    value = setting(context, conf, name)
    if value is None:
        raise ValueError(f"the configuration has no {name}")
    return value


def delimiter(context: SparkContext, conf: Mapping[str, str] | None) -> bytes | None:
    text = setting(context, conf, "textinputformat.record.delimiter")
    return text.encode() if text else None


def short_name(java_class: str) -> str:
    """The name of one of Hadoop's own classes, without its package."""
    if not java_class.startswith("org.apache.hadoop."):
        raise NeedsJvmError(java_class)
    return java_class.rpartition(".")[2]


def refuse_converters(*converters: str | None) -> None:
    for converter in filter(None, converters):
        raise NeedsJvmError(converter)


# A value in a pickle file is a Java `byte[][]` as ObjectOutputStream writes it, and each `byte[]`
# is a pickled list of records. The first array of a type has its class; later ones refer to that.
_OUTER = b"\xac\xed\x00\x05ur\x00\x03[[BK\xfd\x19\x15gg\xdb7\x02\x00\x00xp"
_FIRST_INNER = b"ur\x00\x02[B\xac\xf3\x17\xf8\x06\x08T\xe0\x02\x00\x00xp"
_LATER_INNER = b"uq\x00~\x00\x02"
_LENGTH = struct.Struct(">i")


def pickle_batch(records: list[Any]) -> bytes:
    pickled: bytes = cloudpickle.dumps(records)
    return _OUTER + _LENGTH.pack(1) + _FIRST_INNER + _LENGTH.pack(len(pickled)) + pickled


def unpickle(value: object) -> Iterator[Any]:
    rest = memoryview(value if isinstance(value, bytearray) else b"")

    def length_after(header: bytes) -> int:
        nonlocal rest
        if rest[: len(header)] != header:
            raise ValueError("this SequenceFile is not a pickle file")
        length: int = _LENGTH.unpack_from(rest, len(header))[0]
        rest = rest[len(header) + _LENGTH.size :]
        return length

    for number in range(length_after(_OUTER)):
        length = length_after(_LATER_INNER if number else _FIRST_INNER)
        yield from pickle.loads(rest[:length])
        rest = rest[length:]
