"""The template process, and the start and end of each task in a worker."""

import gc
import importlib
import os
import pickle
import socket
import sys
from collections.abc import Mapping
from contextlib import suppress
from mmap import mmap
from pathlib import Path
from typing import NamedTuple, NoReturn

from firesteel import _alias, _native, _pickling, _scratch, accumulators, broadcast
from firesteel.taskcontext import BarrierTaskContext, TaskContext

_PACKAGE = Path(__file__).parent
_FORK = 0
_LONGEST_PATH = 4096


class Settings(NamedTuple):
    """What a worker takes over from the driver for each job."""

    path: list[str]
    cwd: Path
    scratch: Path
    files_added: int
    as_pyspark: bool
    properties: dict[str, str]


applied: Settings | None = None
_own_path = sys.path.copy()
# Shared by the template and its workers, which note the scratch folder here.
_scratch_note: mmap


def command(code: str) -> list[str]:
    """Runs `code` in a new interpreter that finds this package."""
    find_package = "import sys; sys.path[:] = [*filter(None, sys.path), sys.argv.pop()]"
    return [sys.executable, "-c", f"{find_package}; {code}", str(_PACKAGE.parent)]


def template(environment: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """The command and the extra environment that start a template process."""
    run = "from firesteel._worker import run_template; run_template()"
    return command(run), {**environment, "PYTHONHASHSEED": "0"}


def run_template() -> None:
    """Forks a worker, or reaps one, for each request of the driver."""
    global _scratch_note
    driver, _scratch_note = socket.socket(fileno=0), mmap(-1, _LONGEST_PATH)
    # Standard output is for the driver's results.
    os.dup2(2, 1)
    # Records are short-lived and seldom form cycles, so the usual collections find nothing.
    gc.freeze()
    gc.set_threshold(50_000)
    while True:
        request, channels, _, _ = socket.recv_fds(driver, 4, 1)
        if not request:
            _clean_up()
        worker = int.from_bytes(request, "little")
        answer = _fork(driver, channels[0]) if worker == _FORK else os.waitpid(worker, 0)[1]
        driver.sendall(answer.to_bytes(4, "little"))


def _clean_up() -> NoReturn:
    """Deletes the scratch files of a driver that died. The workers end by themselves."""
    import shutil

    with suppress(ChildProcessError):
        while True:
            os.wait()
    if folder := _scratch_note[:].rstrip(b"\0"):
        shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


def _fork(driver: socket.socket, channel: int) -> int:
    worker = os.fork()
    if worker == 0:
        try:
            os.setpgid(0, 0)
            os.dup2(channel, driver.detach())
            os.close(channel)
            _native.serve()
        finally:
            os._exit(1)
    os.close(channel)
    return worker


def begin_task(pickled_settings: bytes, task: _native.RunningTask) -> None:
    settings: Settings = pickle.loads(pickled_settings)
    if task.is_on_a_cluster:
        settings = _for_this_node(settings, task)
    elif applied is None:
        _scratch_note[:] = os.fsencode(settings.scratch.parent).ljust(_LONGEST_PATH, b"\0")
    apply(settings)
    TaskContext._current = TaskContext(_task=task, _properties=settings.properties)


def _for_this_node(settings: Settings, task: _native.RunningTask) -> Settings:
    """Added files come first, then the node's own packages. It may lack the driver's folders."""
    copies = [str(task.local_copy(Path(entry))) for entry in settings.path]
    scratch = task.local_copy(settings.scratch)
    added = [copy for copy in copies if Path(copy).is_relative_to(scratch)]
    return settings._replace(
        path=list(dict.fromkeys([*added, *_own_path, *copies])),
        cwd=settings.cwd if os.access(settings.cwd, os.X_OK) else Path.cwd(),
        scratch=scratch,
    )


def apply(settings: Settings) -> None:
    global applied
    if settings != applied:
        applied = settings
        sys.path[:] = settings.path
        os.chdir(settings.cwd)
        importlib.invalidate_caches()
        _scratch.use(settings.scratch)
        if settings.as_pyspark:
            _alias.install_as_pyspark()


def join_gang(size: int) -> None:
    TaskContext._current = BarrierTaskContext(**{**vars(TaskContext._current), "_size": size})


def end_task() -> None:
    TaskContext._current = None
    accumulators.forget_task()
    broadcast.forget_task()
    _pickling.forget_classes()
    sys.stdout.flush()
    sys.stderr.flush()


def describe(error: BaseException) -> str:
    """The traceback of a task's exception, without this package's frames."""
    import traceback

    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [f for f in report.stack if not Path(f.filename).is_relative_to(_PACKAGE)]
    return "".join(report.format()).rstrip()
