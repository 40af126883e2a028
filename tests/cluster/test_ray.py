"""Every door gives its local answers on three nodes."""

import json
import random
import re
import sys
from collections import Counter
from http.client import HTTPConnection
from pathlib import Path
from signal import SIGINT, SIGKILL
from textwrap import dedent

import pytest
from hosts import PRIVATE, wait_until
from ray_cluster import CPUS, Program, RayCluster

ROOT = Path(__file__).parents[2]
CONFORMANCE = ROOT / "tests/conformance"
SLOTS = 3 * CPUS
# It prints the master.
DEPEND_ON_THE_MASTER = {"sql-door"}

# Makes sure that all nodes have their executors before the job that counts.
FILL_ALL_SLOTS = f"sc.range({SLOTS}, numSlices={SLOTS}).barrier().mapPartitions(list).count()\n"


@pytest.fixture(scope="module")
def shared_cluster(network):
    cluster = RayCluster(network, 3)
    yield cluster
    cluster.stop()


@pytest.fixture
def cluster(shared_cluster):
    yield shared_cluster
    shared_cluster.end_drivers()


@pytest.fixture
def run(cluster, tmp_path):
    """Starts a program, which first fills all slots."""
    return lambda source, *options, **more: Program(
        cluster, tmp_path, FILL_ALL_SLOTS + dedent(source), *options, **more
    )


def cases(door, file):
    return sorted(path.parent.name for path in CONFORMANCE.glob(f"{door}/*/{file}"))


def some_text(size):
    rng = random.Random(size)
    words = [rng.randbytes(rng.randint(1, 6)).hex() for _ in range(size // 100)]
    return "".join(" ".join(rng.choices(words, k=12)) + "\n" for _ in range(size // 100))


@pytest.mark.parametrize("case", sorted({*cases("pyspark", "main.py")} - DEPEND_ON_THE_MASTER))
def test_recorded_pyspark_case(cluster, case, tmp_path):
    # The checker's own first arguments are `--master local[2]`.
    on_ray = 'shift 2; exec firesteel submit --master "ray[2]" --tmp-dir "$0" "$@"'
    checker = [sys.executable, CONFORMANCE / "check-pyspark", "--only", case, "--"]
    cluster.run(*checker, "sh", "-c", on_ray, PRIVATE / "scratch", env={"TMPDIR": str(tmp_path)})


@pytest.mark.parametrize("case", cases("streaming", "case.json"))
def test_recorded_streaming_case(cluster, case, tmp_path):
    checker = [sys.executable, CONFORMANCE / "check-streaming", "--only", case, "--"]
    command = ["firesteel", "--master", "ray", "--tmp-dir", PRIVATE / "scratch", "streaming"]
    cluster.run(*checker, *command, env={"TMPDIR": str(tmp_path)})


@pytest.mark.smoke
def test_terasort_from_s3_to_s3(cluster, minio, bucket):
    def firesteel(*arguments):
        return cluster.run("firesteel", *arguments, env=minio.environment).stdout

    firesteel("teragen", "--master=ray", 200_000, f"{bucket.url}/rows")
    reports = []
    for master in ["ray", "local"]:
        firesteel("terasort", f"--master={master}", f"{bucket.url}/rows", f"{bucket.url}/{master}")
        firesteel(
            "teravalidate",
            f"--master={master}",
            f"{bucket.url}/{master}",
            f"{bucket.url}/report-{master}",
        )
        reports.append(bucket.read(bucket.keys(f"report-{master}/part")[0]))
    on_ray, local = (
        b"".join(map(bucket.read, bucket.keys(f"{it}/part"))) for it in ["ray", "local"]
    )
    assert len(on_ray) == 20_000_000
    assert on_ray == local
    assert reports[0] == reports[1]
    assert reports[0].startswith(b"checksum")
    assert bucket.pending() == []


def test_word_count_from_hdfs_runs_near_its_blocks(cluster, new_hdfs, run, tmp_path):
    hdfs, text = new_hdfs(cluster.hosts), some_text(1_500_000)
    (tmp_path / "text").write_text(text)
    hdfs.shell("-mkdir", "/in")
    for host in cluster.hosts:
        hdfs.shell("-put", tmp_path / "text", f"/in/{host.name}", machine=host)
    counted = cluster.run("firesteel", "wordcount", "--master=ray", f"{hdfs.url}/in").stdout
    expected = [f"{word}\t{3 * count}" for word, count in Counter(text.split()).items()]
    assert sorted(counted.splitlines()) == sorted(expected)

    for host in cluster.hosts:
        (tmp_path / "name").write_text(f"{host.name}\n")
        hdfs.shell("-put", tmp_path / "name", f"/{host.name}.txt", machine=host)
    places = run(f"""
        names = sc.textFile("{hdfs.url}/*.txt", 1)
        print(names.map(lambda name: name == socket.gethostname()).collect())
    """)
    assert places.output() == "[True, True, True]\n"


@pytest.mark.smoke
def test_a_rust_program_is_sent_to_the_nodes(cluster):
    kmeans = ROOT / "target/debug/examples/kmeans"
    local = cluster.run(kmeans).stdout
    assert len(local.splitlines()) == 3
    assert cluster.run(kmeans, "--master", "ray").stdout == local
    cluster.wait_until_clean()


@pytest.mark.parametrize("memory", ["16M", "600M"])
def test_a_large_sort_is_printed_by_the_driver(cluster, memory, tmp_path):
    lines = some_text(2_000_000).splitlines(keepends=True)
    for number in range(12):
        (tmp_path / str(number)).write_text("".join(lines))
    printed = cluster.run("firesteel", "sort", "--master=ray", "--memory", memory, tmp_path).stdout
    assert printed == "".join(sorted(12 * lines))


@pytest.mark.smoke
def test_files_classes_caches_and_accumulators_reach_all_nodes(run, tmp_path):
    (tmp_path / "rates").write_text("7")
    program = run(
        """
        from dataclasses import dataclass
        from pyspark import SparkFiles

        @dataclass(frozen=True)
        class Key:
            number: int

        def pair(n):
            seen.add(1)
            print("a task prints") if n == 0 else None
            return Key(n % 5), int(Path(SparkFiles.get("rates")).read_text()) * factor.value

        def place(records):
            mark("slot"), wait("go")
            return records

        seen, factor = sc.accumulator(0), sc.broadcast(2)
        pairs = sc.range(600, numSlices=6).mapPartitions(place).map(pair).cache()
        print(sorted((k.number, v) for k, v in pairs.reduceByKey(lambda a, b: a + b).collect()))
        print(pairs.values().cartesian(pairs.values()).count(), seen.value)
        """,
        "--files=rates",
    )
    program.wait_for("slot", SLOTS)
    program.sign("go")
    assert program.output() == f"{[(key, 1680) for key in range(5)]}\n360000 600\n"
    assert len(set(program.marks("slot"))) == 3
    assert program.errors().count("a task prints\n") == 1


def test_standard_input_reaches_all_nodes(cluster):
    lines = some_text(12_000_000).splitlines(keepends=True)
    printed = cluster.run("firesteel", "sort", "--master=ray", "-", input="".join(lines)).stdout
    assert printed == "".join(sorted(lines))


def test_tables_and_the_event_log(run, minio, bucket, tmp_path):
    source = f"""
        from pyspark.sql import SparkSession
        read = lambda: SparkSession(sc).read
        lines = sc.range(6000, numSlices=6).map(lambda n: '{{"key": %d, "n": %d}}' % (n % 3, n))
        read().json(lines).repartition(6).write.partitionBy("key").parquet("{bucket.url}/table")
        rows = read().parquet("{bucket.url}/table").rdd
        print(sorted(rows.map(lambda row: (row.key, row.n)).reduceByKey(max).collect()))
    """
    program = run(source, "--event-log", tmp_path / "log", env=minio.environment)
    assert program.output() == "[(0, 5997), (1, 5998), (2, 5999)]\n"
    [log] = (tmp_path / "log").iterdir()
    events = list(map(json.loads, log.read_text().splitlines()))
    assert len({it["host"] for it in events if it["event"] == "executor_added"}) == 3
    assert minio.secret not in log.read_text()


def test_streaming_ships_its_files(cluster, tmp_path):
    (tmp_path / "in").mkdir()
    for number in range(SLOTS):
        (tmp_path / f"in/{number}").write_text("a\nb\n")
    # Each waits until all have started, and so they run on all nodes.
    mapper = f"""#!/bin/sh
        mktemp -p {tmp_path} started.XXXXXX >/dev/null
        until [ $(ls {tmp_path}/started.* | wc -l) = {SLOTS} ]; do sleep 0.05; done
        sed "s/.*/$(cat small) $(wc -c <large) $(cat unpacked/small) $(hostname)/"
    """
    prepare = "cat >mapper.sh; echo one >small; truncate -s 20M large; tar cf all.tar small"
    cluster.run("sh", "-c", prepare, input=mapper, cwd=PRIVATE)
    options = ["-files", "mapper.sh,small,large", "-archives", "all.tar#unpacked"]
    options += ["-input", tmp_path / "in", "-output", tmp_path / "out"]
    options += ["-mapper", "mapper.sh", "-reducer", "uniq -c"]
    cluster.run("firesteel", "streaming", "--master", "ray", *options, cwd=PRIVATE)
    lines = map(str.split, (tmp_path / "out/part-00000").read_text().splitlines())
    expected = [["4", "one", str(20 << 20), "one", host.name] for host in cluster.hosts]
    assert sorted(lines) == sorted(expected)


@pytest.mark.parametrize("key", ["frozenset([int])", "Odd()", "(1, len)"])
def test_a_key_whose_hash_differs_between_nodes_fails_the_job(run, key):
    program = run(f"""
        class Odd:
            def __eq__(self, other): return True
            def __hash__(self): return hash(type(self))
        sc.range(60, numSlices=6).map(lambda n: ({key}, 1)).reduceByKey(max).collect()
    """)
    assert "differs from one process to the next" in program.failure()


@pytest.mark.parametrize(
    "action",
    [
        "sc.textFile(f'{PRIVATE}/secret', 6).barrier().mapPartitions(list).collect()",
        "sc.range(6, numSlices=6).barrier().mapPartitions(list).saveAsTextFile(f'{PRIVATE}/out')",
    ],
)
def test_a_path_that_other_nodes_cannot_see_is_an_error(cluster, run, action):
    cluster.run("sh", "-c", f"seq 100 199 | head -c 360 >{PRIVATE}/secret")
    program = run(f"PRIVATE = '{PRIVATE}'\n{action}")
    assert re.search(r"the node 10\.77\.0\.\d+ cannot see", program.failure())
    for host in cluster.hosts:
        assert "out" not in host.run("ls", "-A", PRIVATE).stdout


def test_a_barrier_stage_holds_one_reservation_for_its_gang(cluster, tmp_path):
    program = Program(
        cluster,
        tmp_path,
        """
        from pyspark import BarrierTaskContext

        def meet(_):
            context = BarrierTaskContext.get()
            hosts = context.allGather(socket.gethostname())
            mark("met")
            if context.partitionId() == 0:
                wait("go")
                assert context.attemptNumber() > 0
            yield len(set(hosts))

        print(sc.range(5, numSlices=5).barrier().mapPartitions(meet).collect())
        """,
        env={"FIRESTEEL_RAY_IDLE": "0"},
    )
    program.wait_for("met", 5)
    assert cluster.state() == {"actors": 3, "groups": ["CREATED"]}
    program.sign("go")
    assert program.output() == "[3, 3, 3, 3, 3]\n"
    assert len(program.marks("met")) == 10


def test_two_applications_that_each_hold_half_still_get_their_gangs(cluster, tmp_path):
    source = """
        def hold(records):
            mark("map"), wait("go")
            return records

        halves = sc.range(60, numSlices=3).mapPartitions(hold).repartition(6)
        print(halves.barrier().mapPartitions(list).count())
    """
    programs = []
    for name in "ab":
        (tmp_path / name).mkdir()
        programs.append(Program(cluster, tmp_path / name, source, env={"FIRESTEEL_RAY_IDLE": "1"}))
        programs[-1].wait_for("map", 3)
    for program in programs:
        program.sign("go")
    assert [program.output() for program in programs] == ["60\n", "60\n"]


def test_idle_executors_go_once_they_hold_nothing(cluster, tmp_path):
    program = Program(
        cluster,
        tmp_path,
        """
        numbers = sc.range(10, numSlices=1).map(lambda n: mark("computed") or n).cache()
        print(numbers.sum())
        mark("cached"), wait("use")
        print(numbers.sum())
        numbers.unpersist()
        mark("dropped"), wait("again")
        print(sc.range(100, numSlices=4).sum())
        """,
        env={"FIRESTEEL_RAY_IDLE": "0"},
    )
    program.wait_for("cached", 1)
    for _ in range(3):
        assert cluster.state() == {"actors": 1, "groups": ["CREATED"]}
    program.sign("use")
    program.wait_for("dropped", 1)
    wait_until(lambda: cluster.state() == {"actors": 0, "groups": []}, "the release")
    program.sign("again")
    assert program.output() == "45\n45\n4950\n"
    assert len(program.marks("computed")) == 10


def test_what_the_cluster_can_never_meet_fails_with_a_message(cluster, tmp_path):
    soon = {"FIRESTEEL_RAY_WAIT": "1"}
    source = """
        from concurrent.futures import ThreadPoolExecutor
        beside = ThreadPoolExecutor().submit(lambda: time.sleep(0.5) or sc.range(7).count())
        try:
            sc.range(7, numSlices=7).barrier().mapPartitions(list).count()
        except Exception as error:
            print(error)
        print(beside.result())
    """
    refusal, count = Program(cluster, tmp_path, source, env=soon).output().splitlines()
    assert "a barrier stage needs 7 CPUs at once" in refusal
    assert "the Ray cluster has 6" in refusal
    assert count == "7"
    too_large = cluster.run("firesteel", "pi", "--master=ray", "--memory=1T", env=soon, check=False)
    assert "a task needs 1 CPU with 524288 MiB" in too_large.stderr


@pytest.mark.parametrize(
    ("master", "env", "message"),
    [
        ("ray://head:10001", {}, "ray job submit"),
        ("ray", {"RAY_ADDRESS": "ray://head:10001"}, "ray job submit"),
        ("ray", {"RAY_AUTH_TOKEN": "another"}, "cannot connect to a Ray cluster"),
        ("ray", {"FIRESTEEL_RAY_PORTS": "80"}, "FIRESTEEL_RAY_PORTS"),
        ("ray", {"FIRESTEEL_RAY_PYTHON": "no-such-python"}, "FIRESTEEL_RAY_PYTHON"),
    ],
)
def test_a_wrong_setting_is_named(cluster, master, env, message):
    kmeans = ROOT / "target/debug/examples/kmeans"
    done = cluster.run(kmeans, "--master", master, env=env, check=False)
    assert done.returncode == 1
    assert message in done.stderr


@pytest.mark.smoke
def test_a_fetch_without_the_secret_is_refused(cluster, run):
    program = run("mark('ready'), wait('go')", env={"FIRESTEEL_RAY_PORTS": "7400-7400"})
    program.wait_for("ready", 1)
    for host in cluster.hosts:
        for headers in [{}, {"firesteel-proof": "00" * 32}]:
            connection = HTTPConnection(host.address, 7400, timeout=60)
            connection.request("POST", "/outlines", b"\0\0\1\0\0", headers)
            answer = connection.getresponse()
            assert (answer.status, answer.read()) == (401, b"")
            assert "firesteel-proof" not in answer.headers
        assert f" {host.address}:7400 " in host.run("ss", "-ltn").stdout
    program.sign("go")
    program.output()


@pytest.mark.smoke
@pytest.mark.parametrize("signal", [SIGKILL, SIGINT])
def test_a_driver_that_is_ended_leaves_nothing(cluster, run, signal):
    program = run("""
        pairs = sc.range(12, numSlices=6).map(lambda n: (n, os.urandom(1 << 20)))
        pairs.partitionBy(6).foreach(lambda _: (mark("reducing"), wait("never")))
    """)
    program.wait_for("reducing", SLOTS)
    assert len(cluster.scratch_files()) >= 4
    program.process.send_signal(signal)
    assert program.process.wait(60) != 0
    cluster.wait_until_clean()


def test_ray_job_submit_brings_its_working_folder(network, tmp_path):
    cluster = RayCluster(network, 2, head_cpus=0, dashboard=True)
    (tmp_path / "helpers.py").write_text("def double(n): return 2 * n")
    (tmp_path / "app.py").write_text(
        "import helpers, pyspark\n"
        "print('sum', pyspark.SparkContext().range(100).map(helpers.double).sum())"
    )
    submit = ["ray", "job", "submit", "--working-dir", tmp_path, "--"]
    job = ["firesteel", "submit", "--master", "ray", "app.py"]
    printed = cluster.run(*submit, *job, env={"RAY_ADDRESS": "http://127.0.0.1:8265"}).stdout
    assert "sum 9900\n" in printed
    cluster.stop()
