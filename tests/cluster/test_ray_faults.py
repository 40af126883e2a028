"""Nodes that die, are cut off or join. The result is exact, and only what was lost runs again."""

import os
import signal
from collections import Counter

import pytest
from hosts import wait_until
from ray_cluster import CPUS, SCRATCH, Program, RayCluster

MAPS, REDUCERS, RECORDS = 12, 18, 180_000
SLOTS = 3 * CPUS

# Its maps fill all slots. Its first reducers wait, while the others have yet to fetch.
SHUFFLE = f"""
counted = sc.accumulator(0)

def mapper(index, numbers):
    mark("map", index), wait("map")
    for number in numbers:
        counted.add(1)
        yield number % 1000, number

def reducer(index, groups):
    mark("reduce", index, os.getpid()), wait("reduce")
    for key, values in groups:
        yield f"{{key}} {{sum(values)}}"

pairs = sc.range({RECORDS}, numSlices={MAPS}).mapPartitionsWithIndex(mapper)
pairs.groupByKey({REDUCERS}).mapPartitionsWithIndex(reducer).saveAsTextFile(os.environ["OUTPUT"])
print(counted.value)
"""
SUMS = sorted(f"{key} {sum(range(key, RECORDS, 1000))}" for key in range(1000))


@pytest.fixture(scope="module")
def shared_cluster(network):
    cluster = RayCluster(network, 1)
    yield cluster
    cluster.stop()


@pytest.fixture
def cluster(shared_cluster):
    """Three nodes, whatever the last test did to them."""
    shared_cluster.add_nodes(3 - len(shared_cluster.hosts))
    yield shared_cluster
    shared_cluster.end_drivers()


def start_shuffle(cluster, folder, output=None, env=None):
    """Gives the program once its maps are done, and all slots have a reducer that waits."""
    program = Program(
        cluster, folder, SHUFFLE, env={"OUTPUT": str(output or folder / "sums"), **(env or {})}
    )
    program.wait_for("map", SLOTS)
    program.sign("map")
    program.wait_for("reduce", SLOTS)
    return program


def saved(folder):
    names = [f"part-{number:05}" for number in range(REDUCERS)]
    assert sorted(path.name for path in folder.iterdir()) == ["_SUCCESS", *names]
    return sorted("".join((folder / name).read_text() for name in names).splitlines())


def assert_ran_again(program, lost_host):
    """Just the maps of `lost_host` ran a second time."""
    first, again = program.marks("map")[:MAPS], program.marks("map")[MAPS:]
    lost = sorted(index for index, host in first if host == lost_host)
    assert sorted(index for index, _ in again) == lost
    return lost


@pytest.mark.smoke
def test_an_executor_is_killed(cluster, tmp_path):
    program = start_shuffle(cluster, tmp_path)
    victim, pid, _ = program.marks("reduce")[0]
    os.kill(int(pid), signal.SIGKILL)
    program.sign("reduce")
    assert program.output() == f"{RECORDS}\n"
    assert saved(tmp_path / "sums") == SUMS
    assert_ran_again(program, None)
    attempts = Counter(index for index, *_ in program.marks("reduce"))
    assert [index for index, count in attempts.items() if count > 1] == [victim]


@pytest.mark.parametrize("process", ["ray::Node", "firesteel._node"])
def test_an_actor_or_its_node_process_is_killed(cluster, tmp_path, process):
    program, victim = start_shuffle(cluster, tmp_path), cluster.hosts[1]
    # The newest, since the shell that cleans up has the node's command among its arguments.
    os.kill(max(cluster.processes(victim, process)), signal.SIGKILL)
    program.sign("reduce")
    assert program.output() == f"{RECORDS}\n"
    assert saved(tmp_path / "sums") == SUMS
    assert assert_ran_again(program, victim.name)
    cluster.wait_until_clean()


@pytest.mark.smoke
def test_a_node_is_killed(cluster, tmp_path):
    program, victim = start_shuffle(cluster, tmp_path), cluster.hosts[1]
    victim.kill()
    program.sign("reduce")
    assert program.output() == f"{RECORDS}\n"
    assert saved(tmp_path / "sums") == SUMS
    assert assert_ran_again(program, victim.name)
    cluster.remove(victim)


@pytest.mark.parametrize("storage", ["folder", "s3"])
def test_a_node_is_cut_off_and_goes_on_writing(cluster, tmp_path, minio, bucket, storage):
    output = {"folder": tmp_path / "sums", "s3": f"{bucket.url}/sums"}[storage]
    program, victim = start_shuffle(cluster, tmp_path, output, minio.environment), cluster.hosts[1]
    victim.cut(keep_storage=True)
    program.sign("reduce")
    program.wait_for("map", MAPS + 1)
    victim.heal()
    assert program.output() == f"{RECORDS}\n"
    wait_until(lambda: not cluster.processes(victim, "firesteel._"), "the node to give up", 200)
    if storage == "s3":
        (tmp_path / "sums").mkdir()
        for key in bucket.keys("sums/"):
            (tmp_path / key).write_bytes(bucket.read(key))
    assert saved(tmp_path / "sums") == SUMS
    assert assert_ran_again(program, victim.name)
    cluster.remove(victim)


def test_a_node_dies_with_part_of_a_gang_and_with_cached_blocks(cluster, tmp_path):
    program = Program(
        cluster,
        tmp_path,
        """
        def compute(index, numbers):
            mark("computed", index), wait("all")
            return numbers

        def last(_):
            mark("last"), wait("killed")

        sc.range(6, numSlices=6).barrier().mapPartitions(list).count()
        numbers = sc.range(360, numSlices=36).mapPartitionsWithIndex(compute).cache()
        numbers.count()
        sc.range(2, numSlices=2).foreach(last)
        print(numbers.coalesce(1).sum())
        """,
    )
    program.wait_for("computed", SLOTS)
    program.sign("all")
    program.wait_for("last", 2)
    victim, busy = cluster.hosts[1], Counter(host for (host,) in program.marks("last"))
    victim.kill()
    program.sign("killed")
    assert program.output() == f"{sum(range(360))}\n"
    assert len(program.marks("last")) == 2 + busy[victim.name]
    first, again = program.marks("computed")[:36], program.marks("computed")[36:]
    assert {index for index, _ in again} == {it for it, host in first if host == victim.name}
    cluster.remove(victim)


def test_a_short_cut_costs_nothing(cluster, tmp_path):
    program, victim = start_shuffle(cluster, tmp_path), cluster.hosts[1]
    victim.cut()
    program.sign("reduce")
    victim.heal()
    assert program.output() == f"{RECORDS}\n"
    assert saved(tmp_path / "sums") == SUMS
    assert_ran_again(program, None)


def test_damaged_map_output_is_made_again(cluster, tmp_path):
    program = Program(
        cluster,
        tmp_path,
        """
        def mapper(index, _):
            mark("map", index), wait("map")
            return ((key, bytes([index]) * 500_000) for key in range(6))

        pairs = sc.range(6, numSlices=6).mapPartitionsWithIndex(mapper).partitionBy(6)
        pairs.count()
        mark("written"), wait("damaged")
        print(pairs.values().map(sum).sum())
        """,
    )
    program.wait_for("map", SLOTS)
    program.sign("map")
    program.wait_for("written", 1)
    find = 'find "$0" -name "*.file.out" | head -1'
    damage = f"dd if=/dev/urandom of=$({find}) bs=100000 seek=10 count=9 conv=notrunc"
    cluster.hosts[1].run("sh", "-ec", damage, SCRATCH)
    program.sign("damaged")
    assert program.output() == f"{6 * 500_000 * sum(range(6))}\n"
    assert len(program.marks("map")) == 7


def test_a_node_joins_in_the_middle_of_a_job(cluster, tmp_path):
    program = start_shuffle(cluster, tmp_path)
    assert "PENDING" in cluster.state()["groups"], "an autoscaler would see no demand"
    [new] = cluster.add_nodes(1)
    program.wait_for("reduce", SLOTS + CPUS)
    program.sign("reduce")
    assert program.output() == f"{RECORDS}\n"
    assert saved(tmp_path / "sums") == SUMS
    assert_ran_again(program, None)
    assert new.name in [host for *_, host in program.marks("reduce")]
    cluster.remove(new)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("import sys; sys.version = '3.11.0' + sys.version[6:]", "on Python 3.11.0"),
        ("import zlib; zlib.crc32 = lambda *_: 0xBAD", "(build 00000bad)"),
        ("import sys; sys.modules['firesteel'] = None", "firesteel"),
    ],
    ids=["another Python", "another build", "not installed"],
)
def test_a_node_that_is_set_up_differently_fails_the_job(cluster, tmp_path, change, message):
    only_for_us = "import os\nif 'FIRESTEEL_NODE_FOLDER' in os.environ:\n    "
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(only_for_us + change)
    [odd] = cluster.add_nodes(1, env={"PYTHONPATH": str(tmp_path / "site")})
    source = "sc.range(8, numSlices=8).foreach(lambda _: wait('never'))"
    error = Program(cluster, tmp_path, source).failure().splitlines()[-1]
    assert f"the Ray node {odd.address} cannot run this job" in error
    assert message in error
    cluster.remove(odd)


def test_a_cluster_without_cpus_is_waited_for_and_its_end_fails_the_job(network, tmp_path):
    cluster = RayCluster(network, 1, head_cpus=0)
    source = """
        mark("connected")
        print(sc.range(10).sum(), flush=True)
        sc.range(1, numSlices=1).foreach(lambda _: (mark("running"), wait("never")))
    """
    program = Program(cluster, tmp_path, source, env={"FIRESTEEL_RAY_WAIT": "300"})
    program.wait_for("connected", 1)
    cluster.add_nodes(1)
    program.wait_for("running", 1)
    for pid in cluster.processes(cluster.head, "gcs_server"):
        os.kill(pid, signal.SIGKILL)
    assert "Ray" in program.failure().splitlines()[-1]
    assert (tmp_path / "out").read_text() == "45\n"
    cluster.stop()
