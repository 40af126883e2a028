"""Built-in stand-ins for sort keys, which the engine can order without calling Python."""

import sys
from datetime import date, datetime, timedelta, timezone
from typing import Any

# Keys of one family can be compared with each other, and those of the first with built-in values.
_BUILT_IN, _DATE, _NAIVE, _AWARE, _DURATION = range(5)
_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


def stand_in(key: Any) -> tuple[int, object] | None:
    """The key's family and a value that sorts as the key does, if one is known."""
    kind = type(key)
    if issubclass(kind, tuple) and kind.__lt__ is tuple.__lt__ and kind.__eq__ is tuple.__eq__:
        return _BUILT_IN, tuple(key)
    if kind is date:
        return _DATE, key.toordinal()
    if kind is timedelta:
        return _DURATION, key // _MICROSECOND
    if kind is datetime and key.tzinfo is None:
        return _NAIVE, (key - _EPOCH) // _MICROSECOND
    if kind is datetime and type(key.tzinfo) is timezone:
        return _AWARE, (key - _EPOCH.replace(tzinfo=timezone.utc)) // _MICROSECOND
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(key, numpy.generic) and key.dtype.kind in "iuf" and key.itemsize <= 8:
        return _BUILT_IN, key.item()
    return None
