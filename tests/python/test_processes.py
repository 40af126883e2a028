"""Failures, signals, threads and other processes."""

import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from operator import add

import psutil
import pytest
from firesteel import TaskContext
from firesteel.errors import Py4JJavaError


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def dying_once(marker, sign=signal.SIGKILL):
    def step(record):
        with suppress(FileExistsError):
            marker.touch(exist_ok=False)
            os.kill(os.getpid(), sign)
        return record

    return step


@pytest.mark.parametrize("sign", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_worker_costs_a_retry(sc, tmp_path, sign):
    calls = sc.accumulator(0)
    pairs = sc.range(100, numSlices=4).map(lambda n: calls.add(1) or (n % 3, n)).cache()
    sums = pairs.map(dying_once(tmp_path / "map", sign)).reduceByKey(add)
    found = sums.map(dying_once(tmp_path / "reduce", sign)).collectAsMap()
    assert found == {key: sum(range(key, 100, 3)) for key in range(3)}
    assert calls.value == 100
    assert len(list(tmp_path.iterdir())) == 2


def test_a_task_that_always_kills_its_worker_fails_the_job(sc):
    with pytest.raises(Py4JJavaError, match="process ended"):
        sc.range(1).foreach(lambda _: os._exit(7))
    assert sc.range(4).sum() == 6


def test_a_key_that_holds_none_is_one_key_in_every_worker(sc, tmp_path):
    @dataclass(frozen=True)
    class Key:
        name: str
        note: None = None

    def pair(number):
        time.sleep(0.02)
        return Key("ab"[number % 2]), {os.getpid()}

    before = sc.range(8, numSlices=8).map(pair).partitionBy(7)
    before.count()
    sc.range(1).foreach(dying_once(tmp_path / "died"))
    # It waits for the new worker.
    sc.range(2, numSlices=2).barrier().mapPartitions(list).count()
    after = sc.range(40, numSlices=40).map(pair).partitionBy(7)
    workers = before.union(after).reduceByKey(set.union).collect()
    assert sorted(key.name for key, _ in workers) == ["a", "b"]
    assert len(workers[0][1] | workers[1][1]) >= 3


def test_an_exception_has_its_traceback_first_and_the_input_position(programs):
    programs.write("1\n22\nthree\n4\n", "in.txt")
    source = """\
        from pyspark import SparkContext

        def parse(line):
            return int(line)

        try:
            SparkContext().textFile("in.txt", 1).map(parse).groupBy(abs).count()
        except Exception as error:
            print(error)
    """
    lines = programs.submit(source).splitlines()
    assert lines[0] == "Traceback (most recent call last):"
    assert lines[1] == f'  File "{programs.folder}/app.py", line 4, in parse'
    assert "ValueError: invalid literal for int() with base 10: 'three'" in lines
    assert lines[-1].startswith('input "in.txt" at byte 5;')


def test_the_exceptions_class_depends_on_the_session_as_in_pyspark(programs):
    source = """
        from pyspark import SparkContext
        from pyspark.sql import SparkSession

        def fail(sc):
            try:
                sc.range(1).foreach(lambda n: 1 / n)
            except Exception as error:
                print(type(error).__name__)

        fail(SparkContext())
        fail(SparkSession.builder.getOrCreate().sparkContext)
    """
    assert programs.submit(source).split() == ["Py4JJavaError", "PythonException"]


def test_a_failed_task_is_tried_again_if_the_master_says_so(new_context):
    rdd = new_context("local[2,3]").range(1, numSlices=1)
    assert rdd.map(lambda _: 6 // (TaskContext.get().attemptNumber() // 2)).collect() == [6]


STUCK = """
    import os, pathlib, signal, time
    from pyspark import SparkContext, StorageLevel

    # A suite that runs in the background would pass on an ignored Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def stuck(_):
        pathlib.Path("started").touch()
        {wait}

    sc = SparkContext()
    rdd = sc.range(9999).keyBy(str).partitionBy(2).persist(StorageLevel.DISK_ONLY)
    try:
        rdd.foreach(stuck)
    except KeyboardInterrupt:
        print(rdd.count())
"""


@contextmanager
def start_stuck(programs, wait):
    program = programs.write(STUCK.format(wait=wait))
    with programs.start("firesteel", "submit", "--master", "local[2]", program) as driver:
        try:
            wait_until((programs.folder / "started").exists)
            yield driver
        finally:
            driver.kill()


@pytest.mark.parametrize("wait", ["time.sleep(600)", "sum(range(10**13))"])
def test_ctrl_c_cancels_the_job_and_leaves_the_context_usable(programs, wait):
    with start_stuck(programs, wait) as driver:
        os.killpg(driver.pid, signal.SIGINT)
        assert driver.communicate(timeout=60) == ("9999\n", "")


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_the_driver(programs, sign):
    # Interrupted, the program goes on to its end, and never calls `stop`.
    with start_stuck(programs, "os.system('sleep 600')") as driver:
        children = psutil.Process(driver.pid).children(recursive=True)
        assert len(children) >= 2 and list(programs.scratch.iterdir())
        driver.send_signal(sign)
        driver.communicate(timeout=60)
    wait_until(lambda: all(map(has_ended, children)))
    assert not list(programs.scratch.iterdir())


def test_nothing_outlives_stop(new_context, tmp_path):
    sc = new_context(settings={"spark.local.dir": tmp_path})
    grouped = sc.range(999).groupBy(str).cache()
    assert grouped.count() == 999 and list(tmp_path.iterdir())
    children = psutil.Process().children(recursive=True)
    sc.stop()
    assert children and all(map(has_ended, children))
    assert not list(tmp_path.iterdir()) and sc._jsc is None
    with pytest.raises(RuntimeError, match="stopped"):
        grouped.count()


def test_many_threads_share_a_context(sc):
    total = sc.accumulator(0)

    def job(number):
        sc.setLocalProperty("number", str(number))
        shared = sc.broadcast(number)

        def pair(_):
            total.add(1)
            return TaskContext.get().getLocalProperty("number"), shared.value

        return sc.range(10).map(pair).reduceByKey(add).collect()

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(job, range(64))) == [[(str(n), 10 * n)] for n in range(64)]
    assert total.value == 640


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing_in_the_driver_and_in_tasks(programs, method):
    source = f"""
        import multiprocessing
        from pyspark import SparkContext

        def whose(_):
            return SparkContext.__module__

        def in_a_pool(numbers):
            with multiprocessing.get_context("fork").Pool(2) as pool:
                return pool.map(abs, list(numbers))

        if __name__ == "__main__":
            rdd = SparkContext().range(-3, 1)
            rdd.count()
            with multiprocessing.get_context("{method}").Pool(1) as pool:
                print(pool.map(whose, [0]), rdd.mapPartitions(in_a_pool).collect())
            print(rdd.sum())
    """
    assert programs.submit(source) == "['firesteel.context'] [3, 2, 1, 0]\n-6\n"


def test_a_forked_driver_is_refused_and_harms_nothing(programs):
    source = """
        import os, sys
        from firesteel import SparkContext

        rdd = SparkContext("local[2]").range(4).cache()
        rdd.count()
        if os.fork() == 0:
            try:
                rdd.count()
            except RuntimeError as error:
                print(error)
            sys.exit()
        os.wait()
        print(rdd.keyBy(str).groupByKey().count())
    """
    refusal, count = programs.python(source).splitlines()
    assert "forked" in refusal and count == "4"


def test_a_task_has_the_main_thread_and_an_empty_standard_input(sc):
    def probe(_):
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        return sys.stdin.read()

    assert sc.range(1).map(probe).collect() == [""]
