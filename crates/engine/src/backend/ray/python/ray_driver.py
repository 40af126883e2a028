"""The bridge's side of its channel to the driver."""

import json
import os
import queue
import shutil
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

SCRATCH = Path(__file__).parent
# While nobody reads standard error, so many pieces of output wait, and later ones are dropped.
MOST_UNSHOWN = 1000


class Driver:
    def __init__(self) -> None:
        self.socket = socket.socket(fileno=os.dup(0))
        self.writing = threading.Lock()
        self.orders: queue.SimpleQueue[tuple[dict[str, Any], bytes]] = queue.SimpleQueue()
        self.unshown: queue.Queue[bytes | None] = queue.Queue(MOST_UNSHOWN)
        self.showing = self.spawn(self.show_all)
        self.spawn(self.listen)

    def show(self, printed: bytes) -> None:
        """Never blocks: the caller also passes on a node's heartbeats."""
        with suppress(queue.Full):
            self.unshown.put_nowait(printed)

    def show_all(self) -> None:
        with suppress(OSError):
            for printed in iter(self.unshown.get, None):
                sys.stderr.buffer.write(printed)
                sys.stderr.flush()

    def tell(self, news: str, payload: bytes = b"", **fields: object) -> None:
        header = json.dumps({"news": news, "bytes": len(payload), **fields})
        with self.writing, suppress(OSError):
            self.socket.sendall(header.encode() + b"\n" + payload)

    def fail(self, why: str) -> NoReturn:
        self.tell("failed", why=why)
        os._exit(1)

    def end(self) -> NoReturn:
        self.unshown.put(None)
        self.showing.join()
        os._exit(0)

    def guard(self, work: Callable[..., None], *arguments: object) -> None:
        """Runs `work`, whose failure ends the bridge."""
        try:
            work(*arguments)
        except Exception as error:
            self.fail(f"Ray failed: {type(error).__name__}: {error}")

    def spawn(self, work: Callable[..., None], *arguments: object) -> threading.Thread:
        thread = threading.Thread(target=self.guard, args=(work, *arguments), daemon=True)
        thread.start()
        return thread

    def listen(self) -> NoReturn:
        """Ends this process if the driver dies. Ray then ends the actors, and frees the CPUs."""
        with suppress(OSError, ValueError), self.socket.makefile("rb") as orders:
            for line in orders:
                order = json.loads(line)
                self.orders.put((order, orders.read(order.pop("bytes"))))
        shutil.rmtree(SCRATCH, ignore_errors=True)
        os._exit(1)
