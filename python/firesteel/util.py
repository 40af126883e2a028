"""Local properties, which belong to a thread, and threads that inherit them."""

import functools
import threading
from collections.abc import Callable
from typing import Any


class _Local(threading.local):
    def __init__(self) -> None:
        self.properties: dict[str, str] = {}


local = _Local()


def inheritable_thread_target(f: Any = None) -> Any:
    """Wraps `f` to run with the local properties, job group and tags that this thread has now."""
    if not callable(f):
        return inheritable_thread_target
    properties = dict(local.properties)

    @functools.wraps(f)
    def with_properties(*args: Any, **kwargs: Any) -> Any:
        local.properties = dict(properties)
        return f(*args, **kwargs)

    return with_properties


class InheritableThread(threading.Thread):
    """A thread that starts with the local properties of the one that starts it."""

    def __init__(
        self, target: Callable[..., Any], *args: Any, session: object = None, **kwargs: Any
    ) -> None:
        super().__init__(None, target, *args, **kwargs)

    def start(self) -> None:
        vars(self)["run"] = inheritable_thread_target(self.run)
        super().start()
