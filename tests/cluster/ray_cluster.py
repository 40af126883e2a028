"""A Ray cluster on test hosts. Each node has a scratch folder that no other can see."""

import json
import secrets
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from textwrap import dedent

from hosts import PRIVATE, wait_until

SCRATCH = PRIVATE / "scratch"
CPUS = 2

_STATE = """
import json, ray
from ray.util import placement_group_table
ray.init("auto", logging_level="ERROR")
actors = [it for it in ray._private.state.actors().values() if it["State"] != "DEAD"]
groups = [it["state"] for it in placement_group_table().values() if it["state"] != "REMOVED"]
print(json.dumps({"actors": len(actors), "groups": groups}))
"""


class RayCluster:
    """`head` is where drivers run."""

    def __init__(self, network, size, head_cpus=CPUS, dashboard=False):
        self._network, self._drivers = network, []
        self.head = network.add_host()
        self.hosts = [self.head]
        self.environment = {
            "HOME": str(PRIVATE),
            "TMPDIR": str(SCRATCH),
            "FIRESTEEL_QUIET": "1",
            "RAY_TMPDIR": str(PRIVATE),
            "RAY_ADDRESS": f"{self.head.address}:6379",
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
            "RAY_memory_monitor_refresh_ms": "0",
            # Quicker than by default, but not so that a busy machine counts as dead.
            "RAY_health_check_initial_delay_ms": "0",
            "RAY_health_check_period_ms": "1000",
            "RAY_health_check_timeout_ms": "3000",
            "RAY_health_check_failure_threshold": "3",
        }
        self._start(self.head, head_cpus, {}, "--head", f"--include-dashboard={dashboard}")
        self.add_nodes(size - 1)

    def add_nodes(self, count, env=None):
        hosts = [self._network.add_host() for _ in range(count)]
        address = f"--address={self.environment['RAY_ADDRESS']}"
        with ThreadPoolExecutor() as threads:
            list(threads.map(lambda host: self._start(host, CPUS, env or {}, address), hosts))
        self.hosts += hosts
        return hosts

    def _start(self, host, cpus, env, *options):
        # With this file, Ray asks no cloud where it is.
        host.run("sh", "-c", f"mkdir {SCRATCH}; echo {{}} > {PRIVATE}/ray_bootstrap_config.yaml")
        sizes = ["--num-gpus=0", f"--memory={1 << 30}", f"--object-store-memory={400 << 20}"]
        options = [*options, f"--node-ip-address={host.address}", f"--num-cpus={cpus}", *sizes]
        environment = {**self.environment, **env}
        host.run(
            "sh",
            "-c",
            f'ray start "$@" >{PRIVATE}/log 2>&1 || ! cat {PRIVATE}/log',
            "-",
            *options,
            env=environment,
        )

    def remove(self, host):
        self.hosts.remove(host)
        host.remove()

    def stop(self):
        for host in self.hosts[::-1]:
            self.remove(host)

    def run(self, *command, env=None, **options):
        return self.head.run(*command, env={**self.environment, **(env or {})}, **options)

    def popen(self, *command, env=None, **options):
        self._drivers.append(
            self.head.popen(*command, env={**self.environment, **(env or {})}, **options)
        )
        return self._drivers[-1]

    def end_drivers(self):
        """One that a failed test leaves would hold the CPUs."""
        while self._drivers:
            with self._drivers.pop() as driver:
                driver.kill()

    def state(self):
        """How many actors live, and the states of the placement groups."""
        return json.loads(self.run(sys.executable, "-c", _STATE).stdout)

    def scratch_files(self):
        find = ["find", SCRATCH, "-mindepth", "1", "-maxdepth", "1", "-name", "firesteel-*"]
        return [name for host in self.hosts for name in host.run(*find).stdout.split()]

    def processes(self, host, text):
        """The ids of the processes on `host` that have `text` in their command line."""
        return [pid for pid in host.pids() if text.encode() in _command_line(pid)]

    def wait_until_clean(self):
        wait_until(lambda: not self.scratch_files(), "the scratch files to go")
        wait_until(lambda: self.state() == {"actors": 0, "groups": []}, "the actors to end")
        ours = ["firesteel-node", "firesteel-executor", "firesteel._", "ray_bridge"]
        wait_until(
            lambda: not any(self.processes(host, text) for host in self.hosts for text in ours),
            "the processes to end",
        )


def _command_line(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return b""


class Program:
    """A PySpark program on a cluster, whose tasks leave marks and wait for signs.

    It has `sc`, `mark(*words)`, which notes them with the host's name, and `wait(sign)`.
    """

    _PRELUDE = """
import os, signal, socket, time
from pathlib import Path
from pyspark import SparkContext
FOLDER = Path({folder!r})
def mark(*words):
    with (FOLDER / "marks").open("a") as file:
        file.write(" ".join(map(str, [*words, socket.gethostname()])) + "\\n")
def wait(sign):
    while not (FOLDER / sign).exists():
        time.sleep(0.02)
signal.signal(signal.SIGINT, signal.default_int_handler)
sc = SparkContext()
"""

    def __init__(self, cluster, folder, source, *options, master="ray", env=None):
        self._folder = folder
        (folder / "marks").touch()
        (folder / "main.py").write_text(self._PRELUDE.format(folder=str(folder)) + dedent(source))
        command = ["firesteel", "submit", "--master", master, *options, "main.py"]
        with (folder / "out").open("w") as out, (folder / "err").open("w") as err:
            self.process = cluster.popen(*command, env=env, cwd=folder, stdout=out, stderr=err)

    def marks(self, word):
        """The other words of the marks that start with `word`. The last is the host's name."""
        lines = map(str.split, (self._folder / "marks").read_text().splitlines())
        return [tuple(words[1:]) for words in lines if words[0] == word]

    def wait_for(self, word, count):
        def arrived():
            assert self.process.poll() is None, self.errors()
            return len(self.marks(word)) >= count

        wait_until(arrived, f"{count} marks of {word}")

    def sign(self, name):
        (self._folder / name).touch()

    def errors(self):
        return (self._folder / "err").read_text()

    def output(self):
        assert self.process.wait(300) == 0, self.errors()
        return (self._folder / "out").read_text()

    def failure(self):
        assert self.process.wait(300) == 1, self.errors()
        return self.errors()
