"""Carries out the driver's orders on Ray, and tells it what happens. `bridge.rs` has both lists.

It decides nothing. It needs only Ray, and so does the actor, which travels by value.
"""

import fcntl
import json
import logging
import os
import queue
import select
import shutil
import socket
import stat
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

SHARED, PUBLISHED = "shared", "published"
CHUNK = 16 << 20
CLUSTER_INTERVAL = 1.0
SHORTEST_POLL = 0.002
LONGEST_POLL = 0.25
SILENT_WAIT = 10.0

# Ray kills an actor's children along with it. This one is orphaned at once, so that it can still
# delete the folder when the node process ends, which that does when the actor is gone.
RUN_AND_CLEAN_UP = 'exec 3<&0; { "$@" <&3 3<&-; rm -rf "$0"; } &'
RUN_PACKAGE = "from firesteel._node import serve; serve()"


class Entry(NamedTuple):
    """A file, link or folder of the shared folder."""

    name: str
    mode: int
    link: str | None
    # References in Ray's object store, which passes them from node to node.
    chunks: list[Any]


class Unfit(Exception):
    """The node process did not start."""


class Node:
    """The actor. It starts the node process, and passes whole frames to it and from it."""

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
                shell, stdin=theirs, stdout=printed, stderr=printed, env=environment,
                start_new_session=True, check=True,
            )  # fmt: skip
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

    def receive(self) -> tuple[bytes, bytes, dict[str, bytes]] | None:
        """Frames, what tasks have printed and what they have published. None at the end."""
        ready, _, _ = select.select([self.channel, self.output], [], [])
        printed = os.read(self.output, CHUNK) if self.output in ready else b""
        if self.channel in ready:
            received = self.channel.recv(1 << 20)
            if not received and not printed:
                return None
            self.unfinished += received
        end = 0
        while len(self.unfinished) >= end + 8:
            size = 8 + int.from_bytes(self.unfinished[end : end + 8], "little")
            if end == 0:
                while len(self.unfinished) < size and (more := self.channel.recv(1 << 20)):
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


def write(path: Path, entry: Entry) -> None:
    """A task that is running never sees half a file."""
    import ray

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
        import ray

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


class Bridge:
    def __init__(self) -> None:
        self.driver = socket.socket(fileno=os.dup(0))
        self.writing = threading.Lock()
        self.orders: queue.SimpleQueue[tuple[dict[str, Any], bytes]] = queue.SimpleQueue()
        self.scratch = Path(__file__).parent
        self.shared = SharedFolder(self.scratch / SHARED)
        self.actors: dict[int, tuple[Any, queue.SimpleQueue[bytes | None]]] = {}
        self.groups: dict[int, Any] = {}
        self.ungranted: dict[int, float] = {}
        self.has_complained = False

    def tell(self, news: str, payload: bytes = b"", **fields: object) -> None:
        header = json.dumps({"news": news, "bytes": len(payload), **fields})
        with self.writing, suppress(OSError):
            self.driver.sendall(header.encode() + b"\n" + payload)

    def fail(self, why: str) -> NoReturn:
        self.tell("failed", why=why)
        os._exit(1)

    def spawn(self, work: Callable[..., None], *arguments: object) -> None:
        def guarded() -> None:
            try:
                work(*arguments)
            except Exception as error:
                self.fail(f"Ray failed: {type(error).__name__}: {error}")

        threading.Thread(target=guarded, daemon=True).start()

    def listen(self) -> NoReturn:
        """Ends this process with the driver. Ray then ends the actors, and frees the CPUs."""
        with suppress(OSError, ValueError), self.driver.makefile("rb") as orders:
            for line in orders:
                order = json.loads(line)
                if order["order"] == "end":
                    os._exit(0)
                self.orders.put((order, orders.read(order.pop("bytes"))))
        shutil.rmtree(self.scratch, ignore_errors=True)
        os._exit(1)

    def run(self) -> None:
        """Obeys orders. In between it looks at the cluster, and less and less often at leases."""
        order, program = self.orders.get()
        self.connect(program, order["environment"], order["tmp_dir"])
        cluster_due = leases_due = 0.0
        while True:
            now = time.monotonic()
            if now >= cluster_due:
                self.tell("cluster", nodes=list(self.nodes().values()), most_cpus=self.most_cpus)
                cluster_due = now + CLUSTER_INTERVAL
            if self.ungranted and now >= leases_due and self.orders.empty():
                self.look_at_leases()
                age = now - max(self.ungranted.values(), default=now)
                leases_due = time.monotonic() + min(SHORTEST_POLL + age / 4, LONGEST_POLL)
            due = min(cluster_due, leases_due) if self.ungranted else cluster_due
            with suppress(queue.Empty):
                order, payload = self.orders.get(timeout=max(due - time.monotonic(), 0))
                name = order.pop("order")
                if name == "reserve":
                    leases_due = 0.0
                getattr(self, name)(**order, **({"frame": payload} if payload else {}))

    def connect(self, program: bytes, environment: dict[str, str], tmp: str | None) -> None:
        try:
            import ray
        except ImportError as error:
            self.fail(
                f'{sys.executable} cannot import Ray ({error}); install it with pip install "ray"'
                + (", or set FIRESTEEL_RAY_PYTHON to a Python that has it" if program else "")
            )
        try:
            address = os.environ.get("RAY_ADDRESS") or "auto"
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except Exception as error:
            self.fail(f"cannot connect to a Ray cluster: {error}")
        self.node_class = ray.remote(num_cpus=0, max_concurrency=2, max_restarts=0)(Node)
        self.start_arguments = [ray.put(program)] if program else None, environment, tmp
        # Ray has no public way to tell whether there is an autoscaler.
        limits = ray._private.state.state.get_max_resources_from_cluster_config()
        self.most_cpus = limits and int(limits.get("CPU", 0))

    def nodes(self, dead_too: bool = False) -> dict[str, dict[str, object]]:
        import ray

        return {
            node["NodeID"]: {
                "id": node["NodeID"],
                "address": node["NodeManagerAddress"],
                "host": node["NodeManagerHostname"],
                "cpus": int(node["Resources"].get("CPU", 0)),
                "memory": int(node["Resources"].get("memory", 0)),
            }
            for node in ray.nodes()
            if node["Alive"] or dead_too
        }

    def reserve(self, lease: int, slots: int, memory: int) -> None:
        from ray.util import placement_group

        self.groups[lease] = placement_group([{"CPU": 1, "memory": memory}] * slots, "PACK")
        self.ungranted[lease] = time.monotonic()

    def release(self, lease: int) -> None:
        from ray.util import remove_placement_group

        self.ungranted.pop(lease, None)
        remove_placement_group(self.groups.pop(lease))

    def look_at_leases(self) -> None:
        from ray.util import placement_group_table

        states = {lease: placement_group_table(self.groups[lease]) for lease in self.ungranted}
        granted = {lease: it for lease, it in states.items() if it["state"] == "CREATED"}
        nodes = self.nodes(dead_too=True) if granted else {}
        for lease, state in granted.items():
            del self.ungranted[lease]
            places = state["bundles_to_node_id"].values()
            self.tell("granted", lease=lease, nodes=[nodes[place] for place in places])
        holds_nothing = self.ungranted and len(self.ungranted) == len(self.groups)
        if not holds_nothing:
            self.has_complained = False
        elif (
            time.monotonic() - min(self.ungranted.values()) > SILENT_WAIT
            and not self.has_complained
        ):
            self.has_complained = True
            print("firesteel: waiting for Ray to free or add CPUs", file=sys.stderr, flush=True)

    def start(self, actor: int, node: str) -> None:
        handle = self.node_class.options(label_selector={"ray.io/node-id": node}).remote()
        self.actors[actor] = handle, queue.SimpleQueue()
        self.spawn(self.attend, self.send_all, actor, *self.actors[actor])

    def stop(self, actor: int) -> None:
        import ray

        handle, outbox = self.actors.pop(actor)
        outbox.put(None)
        ray.kill(handle)

    def send(self, actor: int, frame: bytes) -> None:
        self.actors[actor][1].put(frame)

    def share(self) -> None:
        self.shared.look()

    def attend(self, work: Callable[..., None], actor: int, *arguments: object) -> None:
        """A call that fails may or may not have run, so the actor is of no more use."""
        from ray.exceptions import RayError, RayTaskError

        try:
            work(actor, *arguments)
        except RayTaskError as error:
            has_died = isinstance(error.cause, ConnectionError)
            self.tell("lost" if has_died else "unfit", actor=actor, why=str(error.cause))
        except RayError as error:
            self.tell("lost", actor=actor, why=" ".join(str(error).split()))

    def send_all(self, actor: int, handle: Any, outbox: queue.SimpleQueue[bytes | None]) -> None:
        """One call at a time, which keeps the order. What waits meanwhile goes in the next."""
        import ray

        self.tell("started", ray.get(handle.start.remote(*self.start_arguments)), actor=actor)
        self.spawn(self.attend, self.receive_all, actor, handle)
        has: dict[str, tuple[object, Entry]] = {}
        while True:
            frames = [outbox.get(), *(outbox.get() for _ in range(outbox.qsize()))]
            if None in frames:
                return
            had, has = has, self.shared.entries
            new = (
                [] if had is has else [it[1] for name, it in has.items() if had.get(name) is not it]
            )
            ray.get(handle.send.remote(new, b"".join(filter(None, frames))))

    def receive_all(self, actor: int, handle: Any) -> None:
        import ray

        while news := ray.get(handle.receive.remote()):
            frames, printed, published = news
            if printed:
                with suppress(OSError):
                    sys.stderr.buffer.write(printed)
                    sys.stderr.flush()
            self.shared.add_published(published)
            self.tell("said", frames, actor=actor)
        self.tell("lost", actor=actor, why="its process ended")


if __name__ == "__main__":
    bridge = Bridge()
    bridge.spawn(bridge.listen)
    try:
        bridge.run()
    except Exception as failure:
        bridge.fail(f"Ray failed: {type(failure).__name__}: {failure}")
