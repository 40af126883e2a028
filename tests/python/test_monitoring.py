"""Events, findings, plans and progress, as a Python program meets them."""

import gzip
import json
import re

import pytest
from jupyter_client.manager import KernelManager


def problems(sc):
    """A busy machine can make any task a straggler."""
    return [finding for finding in sc.findings() if finding["problem"] != "straggler"]


def test_a_listener_hears_of_the_users_own_lines(new_context):
    sc, events = new_context(), []
    sc.addListener(events.append)
    sc.setJobDescription("the sum")
    exec(
        compile(
            "pairs = sc.range(10, numSlices=2).map(lambda n: (n % 2, n))\n"
            "sums = pairs.reduceByKey(max).values()\n"
            "sums.sum()",
            "app.py",
            "exec",
        ),
        {"sc": sc},
    )
    sc.flushEvents()

    assert events[0]["event"] == "application_started"
    [job] = [event for event in events if event["event"] == "job_started"]
    assert job["site"] == {"name": "sum", "file": "app.py", "line": 3}
    assert job["description"] == "the sum"
    operators = [
        [(step["site"]["name"], step["site"]["line"]) for step in stage["operators"]]
        for stage in job["plan"]["stages"]
    ]
    assert operators == [
        [("range", 1), ("map", 1)],
        [("reduceByKey", 2), ("values", 2), ("sum", 3)],
    ]
    ends = [event["outcome"] for event in events if event["event"] == "task_ended"]
    assert ends == ["succeeded"] * 4


def test_a_listener_that_raises_is_reported_and_fails_no_job(programs):
    source = """
        import sys
        from firesteel import SparkContext
        sys.stderr = sys.stdout
        sc = SparkContext("local[1]")
        sc.addListener(lambda event: 1 / (event["event"] != "job_ended"))
        sc.addListener(lambda event: event["event"] == "application_ended" and print("the end"))
        assert sc.range(5).count() == 5
    """
    printed = programs.python(source)
    assert "ZeroDivisionError" in printed
    assert "the end" in printed


def test_the_log_has_tracebacks_and_no_credentials(programs):
    source = """
        import sys
        from pyspark import SparkContext
        sc = SparkContext()
        late = "later" + "-secret"
        sc._jsc.hadoopConfiguration().set("fs.s3a.session.token", late)
        early, argument = sc.getConf().get("spark.hadoop.fs.s3a.secret.key"), sys.argv[2]
        def fail(_):
            raise ValueError(f"refused {early} {late} {argument}")
        sc.range(1).foreach(fail)
    """
    setting = "spark.hadoop.fs.s3a.secret.key=early-secret"
    program = (programs.write(source), "--password", "given-secret")
    programs.submit_file("--event-log", "logs", "--conf", setting, *program, status=1)
    [log] = (programs.folder / "logs").glob("app.py-*.jsonl")
    assert not re.search("(early|later|given)-secret", log.read_text())
    events = [json.loads(line) for line in log.read_text().splitlines()]
    [error] = [event["error"] for event in events if event["event"] == "job_ended"]
    assert "in fail" in error
    assert "ValueError: refused [redacted] [redacted] [redacted]" in error
    assert events[-1]["event"] == "application_ended"


@pytest.mark.parametrize("enabled", ["true", "false"])
def test_sparks_settings_turn_the_log_on(new_context, tmp_path, enabled):
    new_context(
        settings={"spark.eventLog.enabled": enabled, "spark.eventLog.dir": tmp_path.as_uri()}
    )
    assert len(list(tmp_path.iterdir())) == (enabled == "true")


def test_a_skewed_key_is_named_as_python_prints_it(new_context):
    sc = new_context()
    visits = sc.range(20_000).map(lambda n: (("unknown", None) if n % 5 < 3 else (n, n), 1))
    visits.join(sc.parallelize([]), 4).count()
    [finding] = problems(sc)
    assert finding["title"] == "The key ('unknown', None) has 60% of the records"
    assert finding["site"]["name"] == "join"


def test_each_other_finding_is_raised_by_its_job(new_context, tmp_path):
    sc = new_context(settings={"spark.firesteel.memory": "16m"})
    (tmp_path / "big.gz").write_bytes(gzip.compress((b"x" * 999 + b"\n") * 10_000))
    lengths = sc.textFile(str(tmp_path / "big.gz")).map(len)
    for least in range(3):
        lengths.filter(lambda length, least=least: length > least).count()
    wide = sc.range(5000, numSlices=2).map(lambda n: (n % 100, "x" * 8000))
    wide.groupByKey().mapValues(len).collect()

    assert {finding["problem"]: finding["site"]["name"] for finding in problems(sc)} == {
        "unsplittable_file": "textFile",
        "recomputation": "map",
        "heavy_spilling": "groupByKey",
        "wasteful_grouping": "groupByKey",
    }


def test_healthy_jobs_raise_no_finding(new_context):
    sc = new_context()
    visits = sc.range(20_000).map(lambda n: ("unknown" if n % 5 < 3 else n, 1))
    visits.reduceByKey(max, 4).collect()
    wide = sc.range(5000).map(lambda n: (n % 100, str(n) * 500)).cache()
    wide.groupByKey().mapValues(list).collect()
    wide.groupByKey().collect()
    wide.groupByKey().foreach(len)
    wide.sortByKey().count()
    assert problems(sc) == []


def test_to_debug_string_runs_nothing_and_captures_nothing(new_context):
    sc, factor = new_context(), 1
    scaled = sc.parallelize([(1, 1)], 3).reduceByKey(max, 2).mapValues(lambda n: n * factor)
    text = re.sub(r" at \S+py:\d+", "", scaled.toDebugString().decode())
    assert text.splitlines()[1:] == [
        "Stage 0: 3 tasks",
        "  parallelize",
        "  shuffle for reduceByKey",
        "Stage 1: 2 tasks, after stage 0",
        "  reduceByKey",
        "  mapValues",
    ]
    assert "s0 --> s1" in scaled.explain("mermaid")
    with pytest.raises(ValueError, match="not one of text, graphviz and mermaid"):
        scaled.explain("svg")
    assert sc.statusTracker().getJobIdsForGroup() == []
    factor = 7
    assert scaled.collect() == [(1, 7)]


def test_submit_explains_the_first_action_and_stops(programs):
    source = """
        from pyspark import SparkContext
        pairs = SparkContext().range(4).map(lambda n: (open("ran", "w").close(), n))
        pairs.groupByKey().saveAsTextFile("out")
        print("went on")
    """
    printed = programs.submit(source, "--explain")
    assert printed.endswith("  groupByKey at app.py:4\n  saveAsTextFile at app.py:4\n")
    assert programs.submit(source, "--explain=graphviz").startswith("digraph")
    assert sorted(path.name for path in programs.folder.iterdir()) == ["app.py", "scratch"]


def test_a_notebook_shows_a_bar_in_the_cell_and_clears_it(tmp_path, monkeypatch):
    cell = """
import os, time
from firesteel import SparkContext
def wait(_):
    while not os.path.exists("go"):
        time.sleep(0.01)
with SparkContext("local[1]") as sc:
    sc.range(1).foreach(wait)
"""
    shown = []

    def watch(message):
        if message["msg_type"] in ("display_data", "update_display_data"):
            shown.append(message["content"]["data"]["text/html"])
            (tmp_path / "go").touch()

    monkeypatch.delenv("FIRESTEEL_QUIET")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    kernel = KernelManager(transport="ipc", ip=str(tmp_path / "kernel"))
    kernel.start_kernel(cwd=str(tmp_path))
    client = kernel.client()
    try:
        client.start_channels()
        client.wait_for_ready(120)
        reply = client.execute_interactive(cell, output_hook=watch, timeout=120)
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
    assert reply["content"]["status"] == "ok"
    assert re.search("stage 0 foreach <progress .* 0/1 tasks", shown[0])
    assert shown[-1] == ""
