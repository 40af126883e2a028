"""The cases and the list of names that were recorded on PySpark."""

import ast
import inspect
import re
import sys
from pathlib import Path

import firesteel
import pytest
from firesteel import BarrierTaskContext, StorageLevel, TaskContext
from firesteel.rdd import portable_hash
from firesteel.statcounter import StatCounter

CONFORMANCE = Path(__file__).parents[1] / "conformance"
CASES = sorted(path.parent.name for path in CONFORMANCE.glob("pyspark/*/main.py"))
NAMES = re.findall(r"(?m)^\w.*", (CONFORMANCE / "pyspark-api.txt").read_text())
# The defaults that name a serializer or a profiler are None here, since neither has an effect.
WITHOUT_EFFECT = re.compile("Serializer|Profiler")


@pytest.mark.skipif(sys.version_info < (3, 11), reason="strings hashed differently before 3.11")
@pytest.mark.parametrize("case", CASES)
def test_recorded_case(programs, case):
    checker = CONFORMANCE / "check-pyspark"
    programs.run(sys.executable, checker, "--only", case, "--", "firesteel", "submit")


def test_all_records_are_found():
    assert len(CASES) >= 38
    assert len(NAMES) > 250


def evaluate(source):
    return eval(source, {"StorageLevel": StorageLevel, "portable_hash": portable_hash})


def check_signature(function, listed):
    arguments = ast.parse(f"def f{listed}: pass").body[0].args
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    extra = [argument.arg for argument in (arguments.vararg, arguments.kwarg) if argument]
    assert [p.name for p in parameters] == [argument.arg for argument in arguments.args] + extra
    defaults = [p.default for p in parameters if p.default is not p.empty]
    for default, source in zip(defaults, map(ast.unparse, arguments.defaults), strict=True):
        if source == "lambda x: x":
            assert default(listed) is listed
        elif WITHOUT_EFFECT.search(source):
            assert default is None
        else:
            assert repr(default) == repr(evaluate(source))


@pytest.mark.parametrize("line", NAMES, ids=lambda line: re.match(r"[\w.]+", line)[0])
def test_public_name(sc, line):
    owner, name, rest = re.fullmatch(r"(\w+)\.?(\w*)(.*)", line).groups()
    rest, _, kind = rest.removesuffix("]").partition("  [")
    cls = StatCounter if owner == "StatCounter" else getattr(firesteel, owner)
    if not name:
        check_signature(cls, rest)
    elif rest.startswith("("):
        check_signature(getattr(cls, name), rest)
        assert inspect.ismethod(getattr(cls, name)) == (kind == "classmethod")
    elif rest:
        assert getattr(cls, name) == evaluate(rest.removeprefix(" = "))
    elif kind.startswith("property"):
        assert isinstance(getattr(cls, name), property)
        assert bool(getattr(cls, name).fset) == kind.endswith("settable")
    else:
        rdd = sc.range(1)
        examples = [rdd, rdd.barrier(), sc, sc.accumulator(0), StorageLevel.NONE, StatCounter()]
        assert hasattr(next(example for example in examples if type(example) is cls), name)


def test_no_task_context_on_the_driver():
    assert TaskContext.get() is None
    with pytest.raises(RuntimeError, match="barrier stage"):
        BarrierTaskContext.get()
