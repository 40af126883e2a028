"""A PySpark program that runs the examples in one source file of the real, installed PySpark.

run_docstrings.py FILE MASTER
"""

import ast
import doctest
import os
import re
import sys
import tempfile
from itertools import takewhile
from pathlib import Path

import numpy
import pyspark
from pyspark.sql import SparkSession

NEEDS_THE_JVM = re.compile(r"_jconf|\budf\b|uiWebUrl|java\.home")
STARTS_A_CONTEXT = re.compile(r"\bSparkContext\(")


def docstrings(node, name):
    if text := ast.get_docstring(node):
        yield name, text
    for child in node.body:
        if isinstance(child, (ast.ClassDef, ast.FunctionDef)):
            yield from docstrings(child, f"{name}.{child.name}")


def run(runner, test, master):
    # The examples take for granted what their own module has defined or imported.
    test.globs.update(vars(pyspark.rdd), **vars(pyspark))
    test.globs.update(os=os, sys=sys, __name__="__main__")
    starts_its_own = any(STARTS_A_CONTEXT.search(example.source) for example in test.examples)
    if not starts_its_own:
        sc = test.globs["sc"] = pyspark.SparkContext.getOrCreate(
            pyspark.SparkConf().setMaster(master)
        )
        sc.setCheckpointDir(tempfile.mkdtemp())
        if any("spark." in example.source.replace("pyspark.", "") for example in test.examples):
            test.globs["spark"] = SparkSession.builder.getOrCreate()
    runner.run(test)
    if starts_its_own:
        pyspark.SparkContext.getOrCreate().stop()


def main(source, master):
    # The examples show NumPy's floats as plain ones.
    numpy.set_printoptions(legacy="1.25")
    runner, ran = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS), 0
    for name, text in docstrings(ast.parse(source.read_text()), source.stem):
        examples = doctest.DocTestParser().get_examples(text)
        possible = list(takewhile(lambda e: not NEEDS_THE_JVM.search(e.source), examples))
        if possible != examples:
            print("cut short:", name)
        if possible:
            run(runner, doctest.DocTest(possible, {}, name, str(source), 0, text), master)
            ran += 1
    print("ran:", ran)
    return runner.failures


if __name__ == "__main__":
    sys.exit(bool(main(Path(sys.argv[1]), sys.argv[2])))
