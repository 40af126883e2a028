"""Dates, times and decimals, from and to the numbers that the native module holds them as."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from typing import Any

_EPOCH = datetime(1970, 1, 1)
_EPOCH_DAY = _EPOCH.toordinal()
_MICROSECOND = timedelta(microseconds=1)
_SECOND = 1_000_000


def _local_time(micros: int) -> datetime:
    """As in PySpark, an instant is what this machine's clock showed."""
    seconds, rest = divmod(micros, _SECOND)
    try:
        time = datetime.fromtimestamp(seconds)
    except ValueError:
        # Python looks a day back for a change of the clocks, and the year 1 has no day before it.
        time = datetime.fromtimestamp(seconds + 172_800) - timedelta(days=2)
    return time.replace(microsecond=rest) if rest else time


def _instant(time: datetime) -> int:
    if time.tzinfo:
        return (time - _EPOCH.replace(tzinfo=timezone.utc)) // _MICROSECOND
    # Python looks a day to either side, which the first and the last day do not have.
    shift = timedelta(days={1: 2, 9999: -2}.get(time.year, 0))
    whole = time.replace(microsecond=0)
    seconds = (whole + shift).timestamp() - shift.total_seconds() if shift else whole.timestamp()
    return int(seconds) * _SECOND + time.microsecond


_HELPERS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "date": (
        lambda days: date.fromordinal(_EPOCH_DAY + days),
        lambda day: day.toordinal() - _EPOCH_DAY,
    ),
    "decimal": (Decimal, str),
    "timestamp": (_local_time, _instant),
    "timestamp_ntz": (
        lambda micros: _EPOCH + micros * _MICROSECOND,
        lambda time: (time.replace(tzinfo=None) - _EPOCH) // _MICROSECOND,
    ),
    "interval day to second": (lambda micros: micros * _MICROSECOND, lambda t: t // _MICROSECOND),
}


def helpers(type_name: str) -> tuple[Callable[[Any], Any], Callable[[Any], Any]] | None:
    """What makes an object of this type and what takes it apart, unless the native module does."""
    return _HELPERS.get(type_name.partition("(")[0])
