"""Carries out the driver's orders on Ray, and tells it what happens. It decides nothing."""

import queue
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from threading import Thread
from typing import Any

import ray
import ray_actor
import ray_files
from ray.exceptions import RayError, RayTaskError
from ray.util import placement_group, placement_group_table, remove_placement_group
from ray_driver import SCRATCH, Driver
from ray_files import SHARED, Entry, SharedFolder

CLUSTER_INTERVAL = 1.0
SHORTEST_POLL = 0.002
LONGEST_POLL = 0.25
CLEAN_UP_WAIT = 3.0
SILENT_WAIT = 10.0


@cache
def resolve(address: str) -> str:
    """A node may have been started with its name for an address."""
    return str(socket.getaddrinfo(address, None)[0][4][0])


class Bridge:
    """Each order of `bridge.rs` is the method of its name."""

    def __init__(
        self, driver: Driver, program: bytes, environment: dict[str, str], tmp_dir: str | None
    ) -> None:
        self.driver = driver
        self.shared = SharedFolder(SCRATCH / SHARED)
        self.actors: dict[int, tuple[Any, queue.SimpleQueue[bytes | None]]] = {}
        self.receivers: dict[int, Thread] = {}
        self.groups: dict[int, Any] = {}
        # When each lease that Ray has yet to grant was asked for.
        self.ungranted: dict[int, float] = {}
        self.has_complained = False
        # So a node needs nothing but Ray.
        for module in ray_actor, ray_files:
            ray.cloudpickle.register_pickle_by_value(module)
        self.node_class = ray.remote(num_cpus=0, max_concurrency=3, max_restarts=0)(ray_actor.Node)
        self.start_arguments = [ray.put(program)] if program else None, environment, tmp_dir
        self.most_cpus = None
        # Ray has no public way to tell whether there is an autoscaler.
        with suppress(AttributeError):
            limits = ray._private.state.state.get_max_resources_from_cluster_config()
            self.most_cpus = int(limits.get("CPU", 0)) if limits else None

    def run(self) -> None:
        """Obeys orders. In between it looks at the cluster, and less and less often at leases."""
        cluster_due = leases_due = 0.0
        while True:
            now = time.monotonic()
            if now >= cluster_due:
                self.driver.tell(
                    "cluster", nodes=list(self.nodes().values()), most_cpus=self.most_cpus
                )
                cluster_due = now + CLUSTER_INTERVAL
            if self.ungranted and now >= leases_due and self.driver.orders.empty():
                self.look_at_leases()
                age = now - max(self.ungranted.values(), default=now)
                leases_due = time.monotonic() + min(SHORTEST_POLL + age / 4, LONGEST_POLL)
            due = min(cluster_due, leases_due) if self.ungranted else cluster_due
            with suppress(queue.Empty):
                order, payload = self.driver.orders.get(timeout=max(due - time.monotonic(), 0))
                name = order.pop("order")
                if name == "reserve":
                    leases_due = 0.0
                getattr(self, name)(**order, **({"frame": payload} if payload else {}))

    def nodes(self, dead_too: bool = False) -> dict[str, dict[str, object]]:
        return {
            node["NodeID"]: {
                "id": node["NodeID"],
                "address": resolve(node["NodeManagerAddress"]),
                "host": node["NodeManagerHostname"],
                "cpus": int(node["Resources"].get("CPU", 0)),
                "memory": int(node["Resources"].get("memory", 0)),
            }
            for node in ray.nodes()
            if node["Alive"] or dead_too
        }

    def reserve(self, lease: int, slots: int, memory: int) -> None:
        self.groups[lease] = placement_group([{"CPU": 1, "memory": memory}] * slots, "PACK")
        self.ungranted[lease] = time.monotonic()

    def release(self, lease: int) -> None:
        self.ungranted.pop(lease, None)
        remove_placement_group(self.groups.pop(lease))

    def look_at_leases(self) -> None:
        states = {lease: placement_group_table(self.groups[lease]) for lease in self.ungranted}
        granted = {lease: it for lease, it in states.items() if it["state"] == "CREATED"}
        nodes = self.nodes(dead_too=True) if granted else {}
        for lease, state in granted.items():
            del self.ungranted[lease]
            places = state["bundles_to_node_id"].values()
            self.driver.tell("granted", lease=lease, nodes=[nodes[place] for place in places])
        holds_nothing = self.ungranted and len(self.ungranted) == len(self.groups)
        if not holds_nothing:
            self.has_complained = False
        elif (
            time.monotonic() - min(self.ungranted.values()) > SILENT_WAIT
            and not self.has_complained
        ):
            self.has_complained = True
            self.driver.show(b"firesteel: waiting for Ray to free or add CPUs\n")

    def start(self, actor: int, node: str) -> None:
        handle = self.node_class.options(label_selector={"ray.io/node-id": node}).remote()
        self.actors[actor] = handle, queue.SimpleQueue()
        self.driver.spawn(self.attend, self.send_all, actor, *self.actors[actor])

    def stop(self, actor: int) -> None:
        handle, outbox = self.actors.pop(actor)
        self.receivers.pop(actor, None)
        outbox.put(None)
        ray.kill(handle)

    def send(self, actor: int, frame: bytes) -> None:
        self.actors[actor][1].put(frame)

    def share(self) -> None:
        self.shared.look()

    def end(self) -> None:
        """Lets the nodes clean up first, so that nothing is left when the driver has ended."""
        deadline = time.monotonic() + CLEAN_UP_WAIT
        for handle, _ in self.actors.values():
            handle.end.remote()
        for receiver in list(self.receivers.values()):
            receiver.join(deadline - time.monotonic())
        self.driver.end()

    def attend(self, work: Callable[..., None], actor: int, *arguments: object) -> None:
        """A call that fails may or may not have run, so the actor is of no more use."""
        try:
            work(actor, *arguments)
        except RayTaskError as error:
            self.driver.tell("lost", actor=actor, why=str(error.cause))
        except RayError as error:
            self.driver.tell("lost", actor=actor, why=" ".join(str(error).split()))

    def send_all(self, actor: int, handle: Any, outbox: queue.SimpleQueue[bytes | None]) -> None:
        """One call at a time, which keeps the order. What waits meanwhile goes in the next."""
        self.driver.tell(
            "started", ray.get(handle.start.remote(*self.start_arguments)), actor=actor
        )
        self.receivers[actor] = self.driver.spawn(self.attend, self.receive_all, actor, handle)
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
        while news := ray.get(handle.receive.remote()):
            frames, printed, published = news
            if printed:
                self.driver.show(printed)
            self.shared.add_published(published)
            self.driver.tell("said", frames, actor=actor)
        self.driver.tell("lost", actor=actor, why="its process ended")
