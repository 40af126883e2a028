"""The workloads on Ray, and the cluster that they run on. `bench/ray` starts this.

Peak memory here includes the whole cluster's, whoever the contestant is.
"""

import json
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from bench.__main__ import main
from bench.contestants import Command, Contestant, Job, firesteel, package_version
from bench.toolchain import PEERS
from bench.workloads import WORKLOADS, Workload

OBJECT_STORE_BYTES = 3 << 30


def timed(name: str, version: str, *arguments: str) -> Contestant:
    """Its own time runs from its first task to its end."""

    def command(job: Job) -> Command:
        return [*firesteel(*arguments).command(job), "--event-log", job.tmp / "events"]

    def own_seconds(job: Job) -> float:
        [log] = (job.tmp / "events").iterdir()
        events = list(map(json.loads, log.read_text().splitlines()))
        first = next(event for event in events if event["event"] == "task_started")
        return float(events[-1]["time"] - first["time"]) / 1e6

    return Contestant(name, command, lambda: version, own_seconds=own_seconds)


def ray_data(task: str) -> Contestant:
    def command(job: Job) -> Command:
        return [sys.executable, PEERS / "ray_data_jobs.py", task, job.input, job.output]

    return Contestant("ray-data", command, lambda: package_version("ray"), runs_once=True)


def on_ray(workload: Workload) -> Workload:
    return replace(
        workload,
        name=f"ray-{workload.name}",
        title=f"{workload.title}, on Ray",
        subject=timed("firesteel", "", workload.name, "--master=ray"),
        peers=[timed("local", "is firesteel on threads", workload.name), ray_data(workload.name)],
    )


def start_cluster(folder: Path) -> None:
    """Nodes of one CPU each, so that most of a shuffle goes through their sockets."""
    # With this file and these settings, Ray asks no cloud where it is, and reports to nobody.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ |= {
        "RAY_TMPDIR": str(folder),
        "RAY_AUTH_TOKEN": os.urandom(16).hex(),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    from ray.cluster_utils import Cluster

    home, os.environ["HOME"] = os.environ["HOME"], str(folder)
    cluster = Cluster()
    for _ in range(os.cpu_count() or 1):
        cluster.add_node(
            num_cpus=1,
            num_gpus=0,
            object_store_memory=OBJECT_STORE_BYTES,
            node_ip_address="127.0.0.1",
            include_dashboard=False,
        )
    os.environ |= {"HOME": home, "RAY_ADDRESS": cluster.address}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        start_cluster(Path(temporary))
        main([on_ray(it) for it in WORKLOADS if it.name in ("wordcount", "sort")])
