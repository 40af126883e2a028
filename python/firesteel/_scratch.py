"""The context's shared folder, which the driver and the workers see on any node."""

import os
from pathlib import Path

from firesteel.errors import PySparkRuntimeError

_folder: Path | None = None


def use(folder: Path) -> None:
    global _folder
    _folder = folder


def path(name: str) -> Path:
    if _folder is None:
        raise PySparkRuntimeError("no SparkContext has been started")
    return _folder / name


def published(name: str) -> Path:
    """Where a file is that the driver or any earlier task has published."""
    return path("published") / name


def publish(name: str, contents: bytes) -> None:
    """Writes a file that other processes may be writing, or reading, at the same time."""
    draft = published(f".{os.urandom(8).hex()}")
    draft.write_bytes(contents)
    draft.replace(published(name))
