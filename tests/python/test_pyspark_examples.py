"""The programs and docstring examples that come with the real PySpark, from where pip put them."""

import ast
import math
import re
import sys
from collections import Counter
from importlib.metadata import distribution
from pathlib import Path
from random import Random

import numpy
import pytest

PYSPARK = Path(distribution("pyspark").locate_file("pyspark"))
EXAMPLES = PYSPARK / "examples/src/main/python"
DATA = PYSPARK / "data/mllib"


@pytest.fixture
def example(programs):
    return lambda name, *arguments: programs.submit_file(EXAMPLES / f"{name}.py", *arguments)


def numbers(text):
    return [float(number) for number in re.findall(r"-?\d+\.\d*(?:e[-+]\d+)?", text)]


def test_pi(example):
    assert numbers(example("pi", 2)) == pytest.approx([math.pi], abs=0.03)


def test_wordcount(example):
    text = DATA / "sample_fpgrowth.txt"
    counts = Counter(word for line in text.read_text().splitlines() for word in line.split(" "))
    assert sorted(example("wordcount", text).splitlines()) == sorted(
        f"{word}: {count}" for word, count in counts.items()
    )


def test_sort(example, programs):
    values = Random(1).choices(range(-999, 999), k=600)
    lines = [" ".join(map(str, values[at : at + 6])) for at in range(0, 600, 6)]
    assert example("sort", programs.write("\n".join(lines), "in.txt")).split() == [
        str(value) for value in sorted(values)
    ]


def test_pagerank(example):
    file = DATA / "pagerank_data.txt"
    edges = {tuple(line.split()) for line in file.read_text().splitlines()}
    degrees = Counter(source for source, _ in edges)
    ranks = dict.fromkeys(degrees, 1.0)
    for _ in range(10):
        ranks = {
            page: 0.15 + 0.85 * sum(ranks[a] / degrees[a] for a, b in edges if b == page)
            for page in ranks
        }
    found = re.findall(r"(\S+) has rank: (\S+)\.\n", example("pagerank", file, 10))
    assert {page: float(rank) for page, rank in found} == pytest.approx(ranks)


def test_kmeans(example):
    centers = numbers(example("kmeans", DATA / "kmeans_data.txt", 2, 0.001))
    assert sorted(centers) == pytest.approx([0.1] * 3 + [9.1] * 3)


def test_als(example):
    random = numpy.random.RandomState(42)
    ratings = random.rand(20, 3) @ random.rand(30, 3).T
    movies, users, errors = random.rand(20, 3), random.rand(30, 3), []

    def fitted(fixed, targets):
        ridge = 0.01 * len(fixed) * numpy.eye(3)
        return numpy.linalg.solve(fixed.T @ fixed + ridge, fixed.T @ targets.T).T

    for _ in range(3):
        movies = fitted(users, ratings)
        users = fitted(movies, ratings.T)
        errors.append(numpy.sqrt(numpy.mean((ratings - movies @ users.T) ** 2)))
    assert numbers(example("als", 20, 30, 3, 3, 2)) == pytest.approx(errors, abs=1e-4)


def test_logistic_regression(example, programs):
    random = numpy.random.RandomState(1)
    points, labels = random.randint(-4, 5, (40, 10)) / 16, random.choice([-1, 1], 40)
    numpy.savetxt(programs.folder / "points.txt", numpy.column_stack([labels, points]))
    weights, final = numpy.reshape(
        numbers(example("logistic_regression", "points.txt", 3)), (2, 10)
    )
    for _ in range(3):
        weights = weights + points.T @ (labels / (1 + numpy.exp(labels * (points @ weights))))
    assert final == pytest.approx(weights, abs=1e-5)


def test_transitive_closure(example):
    random, edges = Random(42), set()
    while len(edges) < 200:
        if len(set(edge := (random.randrange(100), random.randrange(100)))) == 2:
            edges.add(edge)
    reaches = numpy.zeros((100, 100), bool)
    reaches[tuple(zip(*edges, strict=True))] = True
    for via in range(100):
        reaches |= reaches[:, [via]] & reaches[[via], :]
    assert example("transitive_closure") == f"TC has {reaches.sum()} edges\n"


def test_status_api_demo(programs):
    # With a worker for each of its ten sleeping tasks.
    output = programs.submit_file("--master", "local[10]", EXAMPLES / "status_api_demo.py")
    assert "Job 0 status:  RUNNING" in output
    assert "10 tasks total (10 active, 0 complete)" in output
    assert ast.literal_eval(output.rpartition(": ")[2]) == [(n, 1) for n in range(10)]


@pytest.mark.parametrize(
    ("source", "master", "docstrings", "cut_short"),
    [
        ("core/rdd.py", "local[4]", 102, 0),
        ("core/context.py", "local[4]", 33, 2),
        ("core/broadcast.py", "local[4]", 6, 0),
        ("accumulators.py", "local", 2, 0),
        ("conf.py", "local", 1, 1),
        ("taskcontext.py", "local[2]", 3, 1),
    ],
)
def test_docstring_examples(programs, source, master, docstrings, cut_short):
    if source == "core/context.py" and sys.version_info < (3, 11):
        pytest.skip("an example prints a set of strings, which hashed differently before 3.11")
    runner = Path(__file__).with_name("run_docstrings.py")
    output = programs.run("firesteel", "submit", runner, PYSPARK / source, master)
    assert f"ran: {docstrings}\n" in output
    assert output.count("cut short:") == cut_short
