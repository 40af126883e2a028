"""The context's scratch folder, which the driver and the workers share."""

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


def publish(name: str, contents: bytes) -> None:
    """Writes a file that other processes may be writing, or reading, at the same time."""
    draft = path(f"{name}.{os.urandom(8).hex()}")
    draft.write_bytes(contents)
    draft.replace(path(name))
