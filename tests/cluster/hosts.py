"""Test hosts: namespaces on a bridge, from which no route leads anywhere else."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

BRIDGE_ADDRESS = "10.77.0.254"
# A folder that every host has for itself alone.
PRIVATE = Path("/run/private")
_NUMBERS = range(1, 254)
_NOBODY = "02:00:00:00:00:01"


def wait_until(condition, what, seconds=120):
    """Gives the first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.05)
    return value


def _ip(words):
    subprocess.run(["ip", *words.split()], check=True)


class Machine:
    """Runs commands where the tests themselves run, which is at the bridge's address."""

    name, address, _enter = "bridge", BRIDGE_ADDRESS, ()

    def popen(self, *command, env=None, cwd=None, **options):
        """Starts `command`, with `env` added to the environment."""
        command = [*self._enter, "env", f"--chdir={cwd or Path.cwd()}", *map(str, command)]
        return subprocess.Popen(command, env={**os.environ, **(env or {})}, **options)

    def run(self, *command, check=True, input=None, timeout=300, **options):
        """Runs `command` to its end, and gives its status and its output as text."""
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with self.popen(*command, text=True, **pipes, **options) as process:
            try:
                out, err = process.communicate(input, timeout)
            finally:
                process.kill()
        assert not (check and process.returncode), f"{command} failed:\n{out}{err}"
        return subprocess.CompletedProcess(command, process.returncode, out, err)


class Host(Machine):
    """A machine with its own address, host name and `PRIVATE` folder. Other files are shared."""

    def __init__(self, network, number):
        self.name, self.address = f"host{number}", f"10.77.0.{number}"
        self._network, self._undo_cut = network, []
        holder = ["unshare", "--net", "--uts", "--mount", "sh", "-c", "echo; exec sleep infinity"]
        self._holder = subprocess.Popen(holder, stdout=subprocess.PIPE)
        with self._holder.stdout as started:
            started.readline()
        self._enter = ("nsenter", f"--target={self._holder.pid}", "--net", "--uts", "--mount")
        _ip(f"link add {self.name} type veth peer name eth0 netns {self._holder.pid}")
        _ip(f"link set {self.name} master br0 up")
        set_up = f"""hostname {self.name}; mount -t tmpfs tmpfs {PRIVATE}; ip link set lo up
            ip address add {self.address}/24 dev eth0; ip link set eth0 up"""
        self.run("sh", "-ec", set_up)

    def pids(self):
        """Every process on this host."""
        ours, found = Path(f"/proc/{self._holder.pid}/ns/net").readlink(), []
        for link in Path("/proc").glob("[0-9]*/ns/net"):
            with contextlib.suppress(OSError):
                if link.readlink() == ours:
                    found.append(int(link.parts[2]))
        return [pid for pid in found if pid != self._holder.pid]

    def kill(self):
        """Kills every process on this host. It can start new ones afterwards."""
        while pids := self.pids():
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.01)

    def cut(self, keep_storage=False):
        """Loses all packets to and from this host, or all but those of the bridge's servers."""
        others = [host for host in self._network.hosts if host is not self]
        for other in others if keep_storage else [*others, self._network.bridge]:
            for sender, receiver in [(self, other), (other, self)]:
                entry = [receiver.address, "dev", "eth0" if isinstance(sender, Host) else "br0"]
                sender.run("ip", "neighbour", "replace", *entry, "lladdr", _NOBODY)
                self._undo_cut.append((sender, entry))

    def heal(self):
        """Ends a `cut`."""
        while self._undo_cut:
            sender, entry = self._undo_cut.pop()
            sender.run("ip", "neighbour", "delete", *entry, check=False)

    def remove(self):
        """Takes the host off the network for good."""
        if self in self._network.hosts:
            self.kill()
            self.heal()
            self._network.hosts.remove(self)
            _ip(f"link delete {self.name}")
            self._holder.kill()
            self._holder.wait()


class Network:
    """The bridge, and the hosts on it, which know each other's names."""

    def __init__(self):
        self.bridge, self.hosts, self._numbers = Machine(), [], iter(_NUMBERS)
        # Without an address of its own, a bridge would change it as hosts come and go.
        _ip("link add br0 address 02:00:00:00:00:fe type bridge")
        _ip(f"address add {BRIDGE_ADDRESS}/24 dev br0")
        _ip("link set br0 up")
        PRIVATE.mkdir()
        names = [f"10.77.0.{number} host{number}" for number in _NUMBERS]
        names += ["127.0.0.1 localhost", f"{BRIDGE_ADDRESS} bridge", ""]
        for name, text in [("hosts", "\n".join(names)), ("resolv.conf", "")]:
            Path("/run", name).write_text(text)
            self.bridge.run("mount", "--bind", f"/run/{name}", f"/etc/{name}")
        self.bridge.run("hostname", "bridge")

    def add_host(self):
        """A new host, at the next address."""
        self.hosts.append(Host(self, next(self._numbers)))
        return self.hosts[-1]
