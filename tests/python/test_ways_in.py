"""The command, the alias, the pytest option, notebooks, and what is installed."""

import ast
import sys
from importlib.metadata import files

import pytest
from jupyter_client.manager import KernelManager

SUM = "SparkContext('local[2]').parallelize(range(5)).map(lambda n: n * n).sum()"


def test_a_script_with_no_main_guard_and_no_hash_seed(programs):
    source = """
        from firesteel import SparkContext
        print("once")
        placed = SparkContext("local[2]").parallelize("abcdef").keyBy(str).partitionBy(3)
        print(placed.keys().glom().collect(), [placed.lookup(key) for key in "ad"])
    """
    expected = programs.submit(source.replace("firesteel", "pyspark"))
    assert expected.startswith("once\n[[") and expected.endswith("[['a'], ['d']]\n")
    assert programs.python(source) == expected


def test_install_as_pyspark_holds_in_the_workers(programs):
    source = """
        import firesteel
        firesteel.install_as_pyspark()
        from pyspark import SparkContext

        def whose(_):
            import pyspark
            return pyspark.__name__, pyspark.TaskContext.get().partitionId()

        found = SparkContext().range(2, numSlices=2).map(whose).collect()
        print(SparkContext is firesteel.SparkContext, found)
    """
    assert programs.python(source) == "True [('firesteel', 0), ('firesteel', 1)]\n"


def test_the_real_pyspark_is_untouched(programs):
    source = f"""
        import firesteel, py4j.protocol, pyspark
        print(pyspark.SparkContext.__module__, py4j.protocol.Py4JJavaError.__module__)
        print(firesteel.{SUM}, pyspark.sql.types.StringType().simpleString())
        try:
            firesteel.install_as_pyspark()
        except RuntimeError as error:
            print(error)
    """
    modules, results, refusal = programs.python(source).splitlines()
    assert (modules, results) == ("pyspark.core.context py4j.protocol", "30 string")
    assert "imported already" in refusal


def test_nothing_is_installed_under_another_name():
    tops = {file.parts[0] for file in files("firesteel")}
    assert any(top.startswith("firesteel") for top in tops)
    assert all(top.startswith("firesteel") or top == ".." for top in tops)


def test_the_pytest_option(programs):
    programs.write("from pyspark import SparkContext", "conftest.py")
    source = f"""
        from pyspark import SparkContext

        def test_it():
            assert SparkContext.__module__ == "firesteel.context"
            assert {SUM} == 30
    """
    command = sys.executable, "-m", "pytest", programs.write(source, "test_theirs.py")
    assert "1 passed" in programs.run(*command, "--firesteel")


def test_what_needs_the_jvm_imports_and_then_names_the_way_out(programs):
    source = """
        import pyspark.ml.feature
        import pyspark.sql.functions as F
        from py4j.java_gateway import java_import
        from py4j.protocol import Py4JNetworkError
        from pyspark import BasicProfiler, SQLContext, cloudpickle, mllib, sql
        from pyspark.errors import AnalysisException, PySparkAssertionError
        from pyspark.errors.exceptions.captured import IllegalArgumentException
        from pyspark.ml import Pipeline
        from pyspark.mllib.linalg import Vectors
        from pyspark.sql import SparkSession, Window, functions, types
        from pyspark.sql.functions import *
        from pyspark.sql.types import *
        from pyspark.sql.utils import ParseException
        from pyspark.sql.window import WindowSpec
        from pyspark.streaming import StreamingContext
        from pyspark.version import __version__

        spark = SparkSession.builder.getOrCreate()
        sc = spark.sparkContext
        uses = [
            lambda: pyspark.ml.feature.Tokenizer(), lambda: F.explode("a"), lambda: col("a") > 1,
            lambda: Pipeline(stages=[]), lambda: Vectors.dense(1), lambda: Window.orderBy("a"),
            lambda: types.VariantType(), lambda: StreamingContext(sc, 1), lambda: spark.sql(""),
            lambda: spark.readStream, lambda: spark.catalog, lambda: sc._jvm.org,
            lambda: spark.udf, lambda: SQLContext(sc).sql(""), lambda: sc._jsc.sc(),
        ]
        for use in uses:
            try:
                use()
            except (AnalysisException, IllegalArgumentException, Py4JNetworkError, ParseException):
                pass
            except NotImplementedError as error:
                print(error)
    """
    messages = programs.submit(source).splitlines()
    assert len(messages) == 15
    assert all("needs Spark SQL or the JVM" in line and "Polars" in line for line in messages)


def test_submit_passes_on_arguments_settings_and_the_exit_status(programs):
    source = """
        import sys
        from pyspark import SparkContext
        sc = SparkContext()
        settings = [sc.getConf().get(f"spark.{key}") for key in ("a", "b", "driver.memory")]
        sys.exit(repr((sys.argv, sc.appName, sc.defaultParallelism, settings)))
    """
    programs.write("# note\nspark.a  from file\nspark.b=lost\n", "spark.conf")
    options = "--properties-file spark.conf --conf spark.b=x=y --name mine --driver-memory 2g"
    arguments = [programs.write(source), "--master", "own", "--", "-c"]
    report = programs.submit_file(*options.split(), "--num-executors", 9, *arguments, status=1)
    assert ast.literal_eval(report) == (arguments, "mine", 2, ["from file", "x=y", "2g"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.py"], "missing.py"),
        (["--class", "Main", "app.jar"], "only Python programs"),
        (["--conf", "novalue", "app.py"], "KEY=VALUE"),
    ],
)
def test_submit_refuses_in_one_line(programs, arguments, cause):
    [line] = programs.submit_file(*arguments, status=1).splitlines()
    assert cause in line


@pytest.mark.parametrize("master", ["local[2]", "processes[2]"])
def test_the_engines_commands_are_installed_too(programs, master):
    programs.write("b a\nb\n", "in.txt")

    def lines_in(folder):
        parts = (programs.folder / folder).glob("part-*")
        return sorted(line for part in parts for line in part.read_text().splitlines())

    programs.run("firesteel", "wordcount", "--master", master, "in.txt", "-o", "counts")
    assert lines_in("counts") == ["a\t1", "b\t2"]
    job = "-input", "in.txt", "-output", "upper", "-mapper", "tr a-z A-Z", "-reducer", "cat"
    programs.run("firesteel", "streaming", "--master", master, *job)
    assert lines_in("upper") == ["B\t", "B A\t"]


def test_a_jupyter_kernel(programs):
    kernel = KernelManager(transport="ipc", connection_file=str(programs.folder / "k.json"))
    kernel.start_kernel(cwd=programs.folder, env=programs.environment)
    client = kernel.client()

    def cell(source):
        shown = []

        def hear(message):
            content = message["content"]
            shown.append(content.get("data", {}).get("text/plain", ""))
            shown.append(content.get("ename", "") + content.get("evalue", ""))

        client.execute_interactive(source, output_hook=hear, timeout=60)
        return "".join(shown)

    try:
        client.start_channels()
        client.wait_for_ready(60)
        cell("import firesteel, os, time; firesteel.install_as_pyspark()")
        assert "local[2]" in cell("import pyspark; sc = pyspark.SparkContext('local[2]'); sc")
        for factor in (2, 3):
            cell(f"class Box:\n  def size(self): return {factor}")
            assert cell("sc.parallelize([Box()]).map(Box.size).sum()") == str(factor)
        assert "ZeroDivisionError" in cell("sc.range(2).map(lambda n: 1 / n).count()")
        # The task presses the stop button, which is this signal.
        cell("kernel = os.getpid()")
        stuck = "sc.range(1).foreach(lambda _: os.kill(kernel, 2) or time.sleep(600))"
        assert cell(stuck) == "KeyboardInterrupt"
        assert cell("sc.range(5).sum()") == "10"
    finally:
        client.stop_channels()
        kernel.shutdown_kernel()
