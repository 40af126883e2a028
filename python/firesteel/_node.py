"""The package as a node of a Ray cluster."""

import sys
import zlib
from pathlib import Path

from firesteel import _native, _worker


def interpreter() -> tuple[str, str]:
    """This Python's program, and what the driver and all nodes must agree on.

    Operators travel as offsets into the native library, and functions as bytecode.
    """
    build = zlib.crc32(Path(_native.__file__).read_bytes())
    return sys.executable, f"(build {build:08x}) on Python {' '.join(sys.version.split())}"


def serve() -> None:
    _native.serve_node(_worker.template({}))
