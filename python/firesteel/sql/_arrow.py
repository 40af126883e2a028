"""Frames to and from any library that speaks Arrow's stream protocol."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from firesteel import _native
from firesteel.sql.types import Row, StructType

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame


def export_stream(frame: DataFrame) -> object:
    """A capsule with the rows. No job runs until a batch is asked for."""
    schema = frame.schema.json()
    return _native.export_arrow(schema, lambda: frame.rdd._run(_native.collect_arrow, schema))


def import_stream(source: Any) -> tuple[StructType, list[Row]]:
    """The schema and the rows of an object that has `__arrow_c_stream__`."""
    schema, rows = _native.import_arrow(source.__arrow_c_stream__())
    return StructType.fromJson(json.loads(schema)), rows
