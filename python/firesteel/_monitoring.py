"""The methods of `SparkContext` that show what jobs do, and the settings for that."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from firesteel.conf import SparkConf

if TYPE_CHECKING:
    from firesteel.context import SparkContext

_DEFAULT_LOG_FOLDER = "/tmp/spark-events"


def settings(conf: SparkConf) -> dict[str, object]:
    """What the engine is to show and record."""

    def is_on(key: str, default: str) -> bool:
        return conf.get(key, default).strip().lower() == "true"

    def text(value: str) -> str:
        return value.encode(errors="replace").decode()

    folder = conf.get("spark.eventLog.dir", _DEFAULT_LOG_FOLDER)
    address = conf.get("spark.firesteel.ui.address") or conf.get("spark.ui.port", "4040")
    return {
        "name": text(conf.get("spark.app.name", "")),
        "settings": {text(key): text(value) for key, value in conf.getAll()},
        "event_log": folder if is_on("spark.eventLog.enabled", "false") else None,
        "ui": address.strip() if is_on("spark.ui.enabled", "false") else None,
        "quiet": not is_on("spark.ui.showConsoleProgress", "true"),
        "explain": conf.get("spark.firesteel.explain"),
        "notebook": Notebook() if _is_in_notebook() else None,
    }


def _is_in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class Notebook:
    """Shows progress in the running cell, which the process's standard error does not reach."""

    def __init__(self) -> None:
        self._display: Any = None

    def show(self, stages: list[tuple[str, float, str]]) -> None:
        from html import escape

        bars = (
            f'<div>{escape(title)} <progress value="{done:.3f}"></progress> {escape(pace)}</div>'
            for title, done, pace in stages
        )
        lines = (f"{title}: {done:.0%}, {pace}" for title, done, pace in stages)
        content = {"text/html": "".join(bars), "text/plain": "\n".join(lines)}
        if self._display is None:
            display = sys.modules["IPython"].display.display
            self._display = display(content, raw=True, display_id=True)
        else:
            self._display.update(content, raw=True)
        if not stages:
            self._display = None

    def say(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)


def addListener(self: SparkContext, listener: Callable[[dict[str, Any]], object]) -> None:
    """Calls `listener` on a thread of its own with every event from now on, as the log has it."""
    if not callable(listener):
        raise TypeError("a listener is a function that takes an event")
    self._engine.listen(listener)


def flushEvents(self: SparkContext) -> None:
    """Waits until the listeners and the event log have had all events so far."""
    self._engine.flush_events()


def findings(self: SparkContext) -> list[dict[str, Any]]:
    """What slows down recent jobs, each with its `problem`, `title`, `evidence` and `advice`."""
    return self._engine.findings()
