"""Makes sure that a key has the same hash on every node of a cluster.

A hash that depends on an address does not: that of a class, of a function, or before Python 3.12
of a frozenset or dataclass with a None in it. Equal keys would then reach different reducers. The
workers of one node are forks and agree on addresses, so each has the keys of its own classes hashed
again by a witness: an interpreter that was started afresh.
"""

import pickle
import subprocess
import sys
from contextlib import suppress
from functools import cache
from typing import IO

from firesteel import _native, _pickling, _worker
from firesteel.errors import PySparkRuntimeError

_BATCH = 1024

_unchecked: list[tuple[bytes, int]] = []


def note(key: object, hashed: int) -> None:
    _unchecked.append((_pickling.dump_record(key), hashed))
    if len(_unchecked) >= _BATCH:
        check()


def forget() -> None:
    _unchecked.clear()


def check() -> None:
    """Fails if one of the keys that have been noted has another hash elsewhere."""
    keys = _unchecked.copy()
    forget()
    questions, answers = _witness()
    try:
        pickle.dump((_worker.applied, keys), questions)
        questions.flush()
        unstable = pickle.load(answers)
    except (BrokenPipeError, EOFError):
        _witness.cache_clear()
        raise PySparkRuntimeError("another process cannot load or hash this task's keys") from None
    if unstable is not None:
        raise PySparkRuntimeError(
            f"the hash of the key {pickle.loads(unstable)!r:.200} differs from one process to the "
            "next, so equal keys would be split between nodes; use a key made of strings, numbers "
            "and tuples, or give its class a __hash__ that depends on those alone"
        )


@cache
def _witness() -> tuple[IO[bytes], IO[bytes]]:
    command = _worker.command("from firesteel._witness import serve; serve()")
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdin and process.stdout
    return process.stdin, process.stdout


def serve() -> None:
    """Answers until the worker has gone."""
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    with suppress(EOFError):
        while True:
            settings, keys = pickle.load(sys.stdin.buffer)
            _worker.apply(settings)
            _pickling.forget_classes()
            unstable = (key for key, it in keys if _native.portable_hash(pickle.loads(key)) != it)
            pickle.dump(next(unstable, None), answers)
            answers.flush()
