"""Finds the line of the user's program that called into this package."""

import sys
from types import FrameType

_OURS = ("firesteel", "contextlib")


Site = tuple[str, str, int]


def caller() -> Site:
    """The function of this package that the user called, and the file and line of that call."""
    frame: FrameType | None = sys._getframe(1)
    name = ""
    while frame and str(frame.f_globals.get("__name__")).partition(".")[0] in _OURS:
        name, frame = frame.f_code.co_name, frame.f_back
    if frame is None:
        return name.strip("_"), "", 0
    # The program's own folder comes first in the path, and goes without saying.
    file = frame.f_code.co_filename.removeprefix(f"{sys.path[0]}/" if any(sys.path[:1]) else "")
    return name.strip("_"), file.encode(errors="replace").decode(), frame.f_lineno or 0
