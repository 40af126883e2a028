#!/usr/bin/env python3
"""Stands in for the `hadoop` command, as far as mrjob uses it.

`jar JAR ARGUMENTS` runs `firesteel streaming ARGUMENTS`; set FIRESTEEL if that is not on PATH.
`fs` works on local files: hdfs:///user/YOU/ is the current folder, and any other hdfs:///PATH is
/PATH.
"""

import getpass
import os
import shutil
import sys
from pathlib import Path


def local(text: str) -> str:
    text = text.replace(f"hdfs:///user/{getpass.getuser()}/", f"{Path.cwd()}/")
    return text.replace("hdfs:///", "/").replace("file:///", "/")


def matches(pattern: str) -> list[Path]:
    path = Path(pattern).absolute()
    return [path] if path.exists() else sorted(Path("/").glob(str(path).lstrip("/")))


def list_files(pattern: str) -> None:
    found = matches(pattern)
    if not found:
        print(f"ls: `{pattern}': No such file or directory", file=sys.stderr)
        sys.exit(1)
    for top in found:
        for file in filter(Path.is_file, [top, *sorted(top.rglob("*"))]):
            print(f"-rw-r--r-- 1 - - {file.stat().st_size} 1970-01-01 00:00 {file}")


def main() -> None:
    match [local(word) for word in sys.argv[1:]]:
        case ["version"]:
            print("Hadoop 3.4.1")
        case ["jar", _, *arguments]:
            program = os.environ.get("FIRESTEEL", "firesteel")
            # mrjob logs what comes through a terminal, which is no place for progress bars.
            os.execvpe(program, [program, "streaming", *arguments], {**os.environ, "TERM": "dumb"})
        case ["fs", "-mkdir", "-p", folder]:
            Path(folder).mkdir(parents=True, exist_ok=True)
        case ["fs", "-put", source, target]:
            (shutil.copytree if Path(source).is_dir() else shutil.copy)(source, target)
        case ["fs", "-ls", pattern] | ["fs", "-ls", "-R", pattern]:
            list_files(pattern)
        case ["fs", "-cat", file]:
            with Path(file).open("rb") as contents:
                shutil.copyfileobj(contents, sys.stdout.buffer)
        case ["fs", "-rm", "-R", "-f", "-skipTrash", pattern]:
            for path in matches(pattern):
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        case other:
            sys.exit(f"hadoop.py: not supported: {' '.join(other)}")


if __name__ == "__main__":
    main()
