"""Files that a program adds for its tasks."""

import os
from pathlib import Path

from firesteel import _scratch


class SparkFiles:
    """Finds what `addFile`, `addPyFile` and `addArchive` have added, on the driver or in a task."""

    @classmethod
    def get(cls, filename: str) -> str:
        return str(Path(cls.getRootDirectory(), filename))

    @classmethod
    def getRootDirectory(cls) -> str:
        return str(_scratch.path("files"))


def local(location: str | os.PathLike[str]) -> Path:
    """The path that a `file:` address or a plain path names."""
    return Path(os.fspath(location).removeprefix("file://").removeprefix("file:")).absolute()


def url(location: str | os.PathLike[str]) -> str:
    """The address of a local path. Any other stays as it is."""
    text = os.fspath(location)
    return text if "://" in text and not text.startswith("file:") else f"file:{local(text)}"


def add(source: Path, recursive: bool) -> Path:
    """Copies a file or a folder for the tasks, and gives the copy."""
    import shutil

    copy = Path(SparkFiles.get(source.name))
    if not source.is_dir():
        shutil.copy(source, copy)
    elif recursive:
        shutil.copytree(source, copy, dirs_exist_ok=True)
    else:
        raise IsADirectoryError(f"{source} is a folder: add it with recursive=True")
    return copy


def unpack(archive: Path, name: str) -> None:
    """Unpacks an archive into the folder `name`. Nothing can land outside that."""
    import shutil
    import tarfile
    import zipfile

    folder = SparkFiles.get(Path(name).name)
    if zipfile.is_zipfile(archive):
        shutil.unpack_archive(archive, folder, "zip")
    else:
        with tarfile.open(archive) as members:
            members.extractall(folder, filter="data")
