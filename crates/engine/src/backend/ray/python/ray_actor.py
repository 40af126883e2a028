"""The actor on each node."""

import fcntl
import os
import select
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from ray_files import PUBLISHED, SHARED, Entry, write

READ_SIZE = 1 << 20
# Ray kills an actor's children along with it. This one is orphaned at once, so that it can still
# delete the folder when the node process ends, which that does when the actor is gone.
RUN_AND_CLEAN_UP = 'exec 3<&0; { "$@" <&3 3<&-; rm -rf "$0"; } &'
RUN_PACKAGE = "from firesteel._node import serve; serve()"


class Unfit(Exception):
    """The node process did not start."""


class Node:
    """Starts the node process, and passes whole frames to it and from it."""

    def start(
        self, program: list[Any] | None, environment: dict[str, str], tmp: str | None
    ) -> bytes:
        parent = Path(tmp or tempfile.gettempdir())
        parent.mkdir(parents=True, exist_ok=True)
        # With this name, mode and lock it is swept up like the engine's own, if it is ever left.
        self.folder = parent / f"firesteel-{os.urandom(6).hex()}"
        self.folder.mkdir(0o700)
        fcntl.flock(os.open(self.folder, os.O_RDONLY), fcntl.LOCK_EX)
        self.published = self.folder / SHARED / PUBLISHED
        self.published.mkdir(parents=True)
        self.told: set[str] = set()
        self.unfinished = bytearray()

        environment = {**os.environ, **environment, "FIRESTEEL_NODE_FOLDER": str(self.folder)}
        command = [sys.executable, "-c", RUN_PACKAGE]
        if program is not None:
            command = [str(self.folder / "firesteel-node")]
            write(Path(command[0]), Entry("", 0o700, None, program))
            environment["FIRESTEEL_EXECUTOR"] = "node"
        self.channel, theirs = socket.socketpair()
        self.output, printed = os.pipe()
        with theirs:
            shell = ["/bin/sh", "-c", RUN_AND_CLEAN_UP, str(self.folder), *command]
            subprocess.run(
                shell,
                stdin=theirs.fileno(),
                stdout=printed,
                stderr=printed,
                env=environment,
                start_new_session=True,
                check=True,
            )
        os.close(printed)

        said = b""
        while news := self.receive():
            if news[0]:
                return news[0]
            said += news[1]
        raise Unfit(said.decode(errors="replace").strip().rpartition("\n")[2])

    def send(self, entries: list[Entry], frames: bytes) -> None:
        for entry in entries:
            path = self.folder / SHARED / entry.name
            if path.parent == self.published:
                self.told.add(path.name)
            write(path, entry)
        self.channel.sendall(frames)

    def end(self) -> None:
        """`receive` comes to its end when the node process has, and its folder is deleted."""
        self.channel.shutdown(socket.SHUT_WR)

    def receive(self) -> tuple[bytes, bytes, dict[str, bytes]] | None:
        """Frames, what tasks have printed and what they have published. None at the end."""
        ready, _, _ = select.select([self.channel.fileno(), self.output], [], [])
        printed = os.read(self.output, READ_SIZE) if self.output in ready else b""
        if self.channel.fileno() in ready:
            received = self.channel.recv(READ_SIZE)
            if not received and not printed:
                return None
            self.unfinished += received
        end = 0
        while len(self.unfinished) >= end + 8:
            size = 8 + int.from_bytes(self.unfinished[end : end + 8], "little")
            if end == 0:
                while len(self.unfinished) < size and (more := self.channel.recv(READ_SIZE)):
                    self.unfinished += more
            if len(self.unfinished) < end + size:
                break
            end += size
        frames = bytes(self.unfinished[:end])
        del self.unfinished[:end]
        return frames, printed, self.newly_published() if frames else {}

    def newly_published(self) -> dict[str, bytes]:
        new = [it for it in self.published.glob("[!.]*") if it.name not in self.told]
        self.told.update(it.name for it in new)
        return {it.name: it.read_bytes() for it in new}
