"""Takes the driver's shared folder to the nodes, through Ray's object store."""

import os
import stat
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import ray

SHARED, PUBLISHED = "shared", "published"
CHUNK = 16 << 20


class Entry(NamedTuple):
    """A file, link or folder of the shared folder."""

    name: str
    mode: int
    link: str | None
    # References in Ray's object store, which passes them from node to node.
    chunks: list[Any]


def write(path: Path, entry: Entry) -> None:
    """A task that is running never sees half a file."""
    if stat.S_ISDIR(entry.mode):
        return path.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(8).hex()}")
    if entry.link is not None:
        draft.symlink_to(entry.link)
    else:
        with draft.open("wb") as file:
            file.writelines(map(ray.get, entry.chunks))
        draft.chmod(entry.mode)
    draft.replace(path)
    return None


class SharedFolder:
    """The driver's shared folder, as it was when it was last looked at."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = threading.Lock()
        # Replaced whole, so that it is quick to tell whether a node has it.
        self.entries: dict[str, tuple[object, Entry]] = {}

    def look(self) -> None:
        with self.lock:
            found = {}
            for path, status in self.walk(self.path, {self.path.parent.resolve()}):
                name, stamp = str(path.relative_to(self.path)), (status.st_ino, status.st_mtime_ns)
                known = self.entries.get(name)
                if known is None or known[0] != stamp:
                    known = stamp, self.read(path, name, status.st_mode)
                found[name] = known
            self.entries = found

    def walk(self, folder: Path, around: set[Path]) -> Iterator[tuple[Path, os.stat_result]]:
        """Follows the links that would lead nowhere on another machine, but not in a circle."""
        for path in sorted(folder.glob("*")):
            with suppress(FileNotFoundError):
                stays_link = path.is_symlink() and not path.readlink().is_absolute()
                status = path.lstat() if stays_link else path.stat()
                if not stat.S_ISDIR(status.st_mode):
                    yield path, status
                elif path.resolve() not in around:
                    yield path, status
                    yield from self.walk(path, around | {path.resolve()})

    @staticmethod
    def read(path: Path, name: str, mode: int) -> Entry:
        if not stat.S_ISREG(mode):
            return Entry(name, mode, str(path.readlink()) if stat.S_ISLNK(mode) else None, [])
        with path.open("rb") as file:
            return Entry(name, mode, None, list(map(ray.put, iter(lambda: file.read(CHUNK), b""))))

    def add_published(self, files: dict[str, bytes]) -> None:
        for name, contents in files.items():
            draft = self.path.parent / f".{os.urandom(8).hex()}"
            draft.write_bytes(contents)
            draft.replace(self.path / PUBLISHED / name)
        if files:
            self.look()
