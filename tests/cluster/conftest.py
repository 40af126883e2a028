"""Hosts and servers. The tests refuse to run anywhere but in the namespaces that `run` makes."""

import os
import shutil
import socket
from pathlib import Path

import pytest
from hosts import Network
from servers import Hdfs, Minio


def pytest_sessionstart():
    if os.getppid() != 1 or "br0" in dict(socket.if_nameindex()).values() or _routes():
        pytest.exit("start these tests with tests/cluster/run", returncode=2)
    for name in list(os.environ):
        if name.startswith(("AWS_", "HADOOP_")) or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ |= {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }


def _routes():
    return Path("/proc/net/route").read_text().splitlines()[1:]


@pytest.fixture(scope="session", autouse=True)
def network():
    return Network()


@pytest.fixture
def new_host(network):
    """Makes hosts that last until the test ends."""
    made = []
    yield lambda: made.append(network.add_host()) or made[-1]
    for host in made:
        host.remove()


@pytest.fixture(scope="session")
def minio(network, tmp_path_factory):
    folder = tmp_path_factory.mktemp("minio")
    server = Minio(folder)
    yield server
    server.stop()
    shutil.rmtree(folder / "data")


@pytest.fixture
def bucket(minio):
    return minio.new_bucket()


@pytest.fixture(scope="session")
def new_hdfs(network, tmp_path_factory):
    """Starts an HDFS, by default with its one DataNode on the bridge."""
    started = []

    def start(hosts=(), replication=1):
        started.append(Hdfs(tmp_path_factory.mktemp("hdfs"), hosts, replication))
        return started[-1]

    yield start
    for server in started:
        server.stop()


@pytest.fixture(scope="session")
def hdfs(new_hdfs):
    return new_hdfs()
