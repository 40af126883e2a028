"""Finds columns by name, as Spark does: in any case, and with dots into structs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any

from firesteel.errors import AnalysisException, NeedsJvmError
from firesteel.sql._ddl import unquoted
from firesteel.sql._row import rows_of
from firesteel.sql.types import Row, StructField, StructType

# The position of a column, then those of the fields inside it.
Path = tuple[int, ...]

_PART = re.compile(r"`(?:[^`]|``)*`|[^.]+")


def resolve(schema: StructType, name: str) -> list[tuple[Path, StructField]]:
    """The column that `name` means, or all those that a `*` at its end does."""
    path: Path = ()
    field = StructField("", schema, nullable=False)
    for part in _PART.findall(name) or [name]:
        outer = field.dataType
        if not isinstance(outer, StructType):
            raise NeedsJvmError(f"Selecting {name} from inside a {outer.simpleString()}")
        places = range(len(outer)) if part == "*" else [_position(outer, unquoted(part))]
        found = [((*path, at), outer[at]._named(outer[at].name)) for at in places]
        for _, inner in found:
            inner.nullable |= field.nullable
        if part == "*":
            break
        [(path, field)] = found
        field.name = unquoted(part)
    return found


def _position(schema: StructType, name: str) -> int:
    places = [at for at, field in enumerate(schema) if field.name.lower() == name.lower()]
    if len(places) != 1:
        count = "more than one" if places else "no"
        names = ", ".join(f"`{name}`" for name in schema.names)
        raise AnalysisException(f"there is {count} column `{name}` among {names}")
    return places[0]


def pick(names: tuple[str, ...], paths: Sequence[Path], rows: Iterable[Row]) -> Iterable[Row]:
    """Rows of the values at `paths`."""
    if paths and all(len(path) == 1 for path in paths):
        # Indexing a plain tuple runs no Python.
        values = map(itemgetter(*(path[0] for path in paths)), map(tuple, rows))
        return rows_of(names, values if len(paths) > 1 else zip(values))
    return rows_of(names, ([_follow(row, path) for path in paths] for row in rows))


def _follow(value: Any, path: Path) -> Any:
    for at in path:
        value = None if value is None else value[at]
    return value
