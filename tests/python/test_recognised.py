"""Functions that the engine does by itself give what calling them gives, errors included."""

from collections import namedtuple
from fractions import Fraction
from functools import reduce
from itertools import product
from math import inf, nan
from operator import add, itemgetter

import pytest
from firesteel.errors import Py4JJavaError

Point = namedtuple("Point", "x y")


def documented(record):
    """A docstring takes the place of a constant."""
    return record[2]


PROJECTIONS = [
    *(lambda x: x, lambda x: x[0], lambda x: x[2], lambda x: x[-1], lambda x: x["a"]),
    *(lambda x: x[True], lambda x: x[2**70], lambda x: x[1][0], lambda x: x[1][1], documented),
    *(lambda x: (x, 1), lambda x: (x, None), lambda x: (x, (1, 2.0)), lambda x: ("one", x)),
    *(lambda x: (x[0], 1), lambda x: (x[1], 1), lambda x: (x[1], x[0]), lambda x: (x[0], x[1][1])),
    *(lambda x, one=2: (x, one), lambda x, y: (x, 1), lambda *x: x),
    *(itemgetter(0), itemgetter(1, 0), itemgetter(0, 1, 2), itemgetter("a"), itemgetter(slice(1))),
]
RECORDS = [
    (1, (2, 3), 4),
    [1, [2, 3], 4],
    (1, 2),
    (),
    "abc",
    {0: 5, 1: "xy", "a": 6},
    Point(1, "ab"),
    None,
]
NUMBERS = [
    0,
    3,
    -4,
    2**63 - 1,
    -(2**63),
    2**70,
    True,
    0.0,
    -0.0,
    2.5,
    inf,
    -inf,
    nan,
    Fraction(1, 3),
]


def outcome(work):
    try:
        return repr(work())
    except Py4JJavaError as error:
        return next(line for line in str(error).splitlines()[::-1] if "Error: " in line)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


@pytest.mark.parametrize("function", PROJECTIONS)
def test_a_projection(sc, function):
    for record in RECORDS:
        called = outcome(lambda: function(record))  # noqa: B023
        assert called in outcome(sc.parallelize([record], 1).map(function).first)


def test_a_failure_has_the_frame_of_the_function(sc):
    with pytest.raises(Py4JJavaError, match=r"in documented\n.*record\[2\]"):
        sc.parallelize([(1, 2, 3), (1, 2)]).keyBy(documented).collect()


@pytest.mark.parametrize("function", [add, min, max, lambda a, b: a + b, lambda a, b: b + a])
@pytest.mark.parametrize("partitions", [1, 2])
def test_a_reduction(sc, function, partitions):
    groups = [*product(NUMBERS, repeat=2), ("a", "b"), ([1], [2]), ((1,), (0,))]
    pairs = [(key, group[side]) for side in (0, 1) for key, group in enumerate(groups)]
    halves = sc.union(
        [sc.parallelize(pairs[: len(groups)], 1), sc.parallelize(pairs[len(groups) :], 1)]
    )
    reduced = halves.coalesce(partitions).reduceByKey(function).collectAsMap()
    assert [repr(reduced[key]) for key in range(len(groups))] == [
        repr(reduce(function, group)) for group in groups
    ]
    with pytest.raises(Py4JJavaError, match="TypeError"):
        sc.parallelize([(0, 1), (0, "a")], partitions).reduceByKey(function).collect()
