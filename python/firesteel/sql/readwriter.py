"""Reads files as frames."""

from __future__ import annotations

import os
from functools import partial
from typing import TYPE_CHECKING

from firesteel import _sources
from firesteel._native import Format, Partitioning
from firesteel.errors import NeedsJvmError
from firesteel.sql._row import rows_of
from firesteel.sql.dataframe import DataFrame
from firesteel.sql.types import StringType, StructType

if TYPE_CHECKING:
    from firesteel.sql.session import SparkSession


class DataFrameReader:
    def __init__(self, session: SparkSession) -> None:
        self._session, self._context = session, session.sparkContext

    def text(
        self,
        paths: _sources.Location | list[str],
        wholetext: bool = False,
        lineSep: str | None = None,
        recursiveFileLookup: bool | str | None = None,
        **options: object,
    ) -> DataFrame:
        """A row with the field `value` for each line, or for each file."""
        for option in options:
            raise NeedsJvmError(f"The option {option}")
        names = paths if isinstance(paths, list) else [os.fspath(paths)]
        conf = {
            "mapreduce.input.fileinputformat.input.dir.recursive": str(recursiveFileLookup).lower()
        }
        read, cores = partial(_sources.read, self._context, names), self._context.defaultParallelism
        if wholetext:
            lines = read(
                Format.Whole(decompress=True, unicode=True), Partitioning.Groups(cores), conf
            ).values()
        else:
            format = Format.Lines(
                lineSep.encode() if lineSep else None, unicode=True, offsets=False
            )
            lines = read(format, Partitioning.Packed(cores), conf)
        rows = lines.mapPartitions(zip).mapPartitions(partial(rows_of, ("value",)))
        return DataFrame(self._session, StructType().add("value", StringType()), rows)
