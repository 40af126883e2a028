"""`spark.read` and `frame.write`."""

from __future__ import annotations

import json
import os
import re
import tempfile
import uuid
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeVar

from firesteel import _jobs, _native
from firesteel._pickling import dump_function
from firesteel._sources import Location
from firesteel.errors import AnalysisException, NeedsJvmAttribute, NeedsJvmError, PySparkValueError
from firesteel.rdd import RDD
from firesteel.sql._options import FORMATS, Options, for_reading, for_writing
from firesteel.sql.dataframe import DataFrame
from firesteel.sql.types import DataType, Row, StructType

if TYPE_CHECKING:
    from firesteel.sql.session import SparkSession

Source = Location | Sequence[Location] | RDD[str]
Schema = StructType | str | None
Names = str | Sequence[str] | None
Self = TypeVar("Self", bound="_Settings")

_SAVE_MODES = ("error", "errorifexists", "default", "append", "overwrite", "ignore")
_OLD_NAMES = {"com.databricks.spark.csv": "csv"}


class _Settings:
    """The format and the options, which reading and writing gather alike."""

    def __init__(self, session: SparkSession) -> None:
        self._session, self._format = session, "parquet"
        self._options: dict[str, object] = {}

    def format(self: Self, source: str) -> Self:
        """Sets the format: csv, json, parquet or text."""
        name = _OLD_NAMES.get(source, source.lower())
        if name not in FORMATS:
            raise NeedsJvmError(f"The format {source}")
        self._format = name
        return self

    def option(self: Self, key: str, value: object) -> Self:
        """Sets an option."""
        self._options.pop(key, None)
        self._options[key] = value
        return self

    def options(self: Self, **options: object) -> Self:
        """Sets options."""
        for key, value in options.items():
            if value is not None:
                self.option(key, value)
        return self

    def _setting(self, name: str) -> str | None:
        return self._session.conf.get(f"spark.sql.{name}", None)

    def _gathered(self, **from_settings: str) -> Options:
        """The options, over those that the session's settings stand for."""
        defaults = {option: self._setting(name) for option, name in from_settings.items()}
        return Options({**defaults, **self._options}, self._format)

    def __getattr__(self, name: str) -> NoReturn:
        raise NeedsJvmAttribute(f"{type(self).__name__}.{name}")


class _Whereabouts(NamedTuple):
    paths: list[str]
    base: str | None
    recursive: bool
    keep: Callable[[str], bool] | None


class DataFrameReader(_Settings):
    """Reads files as a frame. They are listed, and their columns found, at once."""

    _schema: StructType | None = None

    def schema(self, schema: StructType | str) -> DataFrameReader:
        """Sets the columns, as a `StructType` or as in `"name string, age int"`."""
        parsed = DataType.fromDDL(schema) if isinstance(schema, str) else schema
        if not isinstance(parsed, StructType):
            raise PySparkValueError(f"a schema must name its columns, unlike {schema!r}")
        self._schema = parsed
        return self

    def load(
        self,
        path: Source | None = None,
        format: str | None = None,
        schema: Schema = None,
        **options: object,
    ) -> DataFrame:
        """The table in a file, a folder, a glob or a list of them, or in an RDD of lines."""
        self.format(format or self._format).options(**options)
        if schema is not None:
            self.schema(schema)
        is_parquet = self._format == "parquet"
        given = self._gathered(**({"mergeSchema": "parquet.mergeSchema"} if is_parquet else {}))
        named, pattern = given.text("path"), given.text("pathGlobFilter")
        base, recursive = given.text("basePath"), given.flag("recursiveFileLookup")
        context, declared = self._session.sparkContext, self._schema
        names = None if declared is None else declared.names
        settings = for_reading(given, self._setting("session.timeZone"), names)
        given.finish()

        keep = None if pattern is None else partial(_matches, pattern)
        where = _Whereabouts(self._paths(named if path is None else path), base, recursive, keep)
        with _jobs.scope(context) as scope:
            table = _native.Table(
                context._engine,
                scope,
                where,
                json.dumps(settings),
                None if declared is None else declared.json(),
                context.defaultParallelism,
            )

        def read(columns: list[int]) -> RDD[Row]:
            rows: RDD[Row] = RDD(table.rows(columns), context)
            rows._operator = f"read.{given.format}"
            return rows

        found = StructType.fromJson(json.loads(table.schema()))
        return DataFrame(self._session, found, read([*range(len(found))]), read)

    def _paths(self, source: Source | None) -> list[str]:
        if isinstance(source, RDD):
            scratch = tempfile.mkdtemp(dir=self._session.sparkContext._scratch)
            folder = f"file:{scratch}/lines"
            if self._session.sparkContext.master.startswith("ray"):
                # Only the driver can write there, and all nodes get a copy.
                with Path(scratch, "lines").open("wb") as file:
                    line: object
                    for line in source.toLocalIterator():
                        text = line if isinstance(line, bytes) else str(line).encode()
                        file.write(text + b"\n")
            else:
                # In one file, so that only the first line is a header.
                (source.coalesce(1) if self._format == "csv" else source).saveAsTextFile(folder)
            return [folder]
        if source is None:
            raise PySparkValueError("there is no path to read")
        paths = [source] if isinstance(source, (str, os.PathLike)) else source
        return [os.fspath(path) for path in paths]

    def csv(
        self, path: Source, schema: Schema = None, sep: str | None = None, **options: object
    ) -> DataFrame:
        """Reads CSV. Without `inferSchema` or a schema, all columns are strings."""
        return self.load(path, "csv", schema, sep=sep, **options)

    def json(self, path: Source, schema: Schema = None, **options: object) -> DataFrame:
        """Reads JSON Lines or, with `multiLine`, files of JSON."""
        return self.load(path, "json", schema, **options)

    def parquet(self, *paths: Location, **options: Any) -> DataFrame:
        """Reads Parquet."""
        return self.load(paths, "parquet", **options)

    def text(
        self,
        paths: Source,
        wholetext: bool | None = None,
        lineSep: str | None = None,
        **options: Any,
    ) -> DataFrame:
        """A row with the field `value` for each line, or for each file."""
        return self.load(paths, "text", wholetext=wholetext, lineSep=lineSep, **options)


def _matches(pattern: str, name: str) -> bool:
    if braces := re.fullmatch(r"(.*?)\{([^{}]*)\}(.*)", pattern, re.DOTALL):
        return any(_matches(braces[1] + one + braces[3], name) for one in braces[2].split(","))
    return fnmatchcase(name, pattern.replace("[^", "[!"))


class DataFrameWriter(_Settings):
    """Writes a frame into a folder, which changes only when all of it has been written."""

    def __init__(self, frame: DataFrame) -> None:
        super().__init__(frame.sparkSession)
        self._frame, self._mode = frame, "error"
        self._folder_names: Sequence[str] = ()

    def mode(self, saveMode: str | None) -> DataFrameWriter:
        """Says what to do if the folder exists: `error`, `append`, `overwrite` or `ignore`."""
        if saveMode is not None and saveMode.lower() not in _SAVE_MODES:
            raise PySparkValueError(f"the mode {saveMode!r} is not one of {', '.join(_SAVE_MODES)}")
        self._mode = (saveMode or self._mode).lower()
        return self

    def partitionBy(self, *cols: Any) -> DataFrameWriter:
        """Puts these columns into the names of folders, as in `year=2024/`."""
        self._folder_names = cols[0] if len(cols) == 1 and not isinstance(cols[0], str) else cols
        return self

    def save(
        self,
        path: Location | None = None,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: Names = None,
        **options: object,
    ) -> None:
        """Writes the frame."""
        self.format(format or self._format).mode(mode).options(**options)
        if partitionBy is not None:
            self.partitionBy(partitionBy)
        settings = {"maxRecordsPerFile": "files.maxRecordsPerFile"}
        if self._mode == "overwrite" and self._folder_names:
            settings["partitionOverwriteMode"] = "sources.partitionOverwriteMode"
        given = self._gathered(**settings)
        named, codec = given.text("path"), self._setting("parquet.compression.codec") or "snappy"
        written = for_writing(given, self._setting("session.timeZone"), codec)
        given.finish()
        if not (path := path or named):
            raise PySparkValueError("there is no path to write to")

        folder_columns = self._folder_columns()
        written |= {"folder_columns": folder_columns, "job": str(uuid.uuid4())}
        self._rows(folder_columns)._run(
            _native.save_table, path, self._mode, self._frame.schema.json(), json.dumps(written)
        )

    def _folder_columns(self) -> list[int]:
        columns = self._frame.columns
        folded = [name.lower() for name in columns]
        for names in (folded, [name.lower() for name in self._folder_names]):
            if len(set(names)) < len(names):
                raise AnalysisException(f"a table cannot have a column twice: {names}")
        for name in self._folder_names:
            if name.lower() not in folded:
                raise AnalysisException(f"there is no column {name!r} among {columns}")
        return [folded.index(name.lower()) for name in self._folder_names]

    def _rows(self, folder_columns: list[int]) -> RDD[Row]:
        rows = self._frame.rdd
        if rows.getNumPartitions() == 0:
            return rows.context.parallelize([], 1)
        if not folder_columns:
            return rows
        # With each folder's rows together, a task has one file open however many it writes.
        key = dump_function(partial(_folder_key, folder_columns))
        graph = _native.sort_partitions(rows._graph(), key, True)
        return rows._derive("partitionBy", graph, [rows], None)

    def csv(self, path: Location, mode: str | None = None, **options: Any) -> None:
        """Writes CSV."""
        self.save(path, "csv", mode, **options)

    def json(self, path: Location, mode: str | None = None, **options: Any) -> None:
        """Writes JSON Lines."""
        self.save(path, "json", mode, **options)

    def parquet(
        self,
        path: Location,
        mode: str | None = None,
        partitionBy: Names = None,
        compression: str | None = None,
    ) -> None:
        """Writes Parquet."""
        self.save(path, "parquet", mode, partitionBy, compression=compression)

    def text(
        self, path: Location, compression: str | None = None, lineSep: str | None = None
    ) -> None:
        """Writes the one column, of strings, as lines."""
        self.save(path, "text", compression=compression, lineSep=lineSep)


def _folder_key(columns: list[int], row: Row) -> str:
    return repr([tuple.__getitem__(row, at) for at in columns])
