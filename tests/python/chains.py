"""Seeded chains of operators, each applied to an RDD and to a plain list.

Every record is a pair of a key and an integer, so any operator can follow any other. Run as a
PySpark program, this prints what a program can observe of each chain: see `compare-with-pyspark`.
"""

import sys
from collections import Counter
from functools import reduce
from operator import add, itemgetter
from random import Random
from typing import Any, NamedTuple

KEYS = [*range(-3, 9), 2**70, 2.5, None, "", "a", "b", "é", "a key of some length", (1, "a"), ()]
LARGEST = 400


class Step(NamedTuple):
    name: str
    on_rdd: Any
    # None if the result depends on partitions, which a list does not have.
    on_list: Any
    # What happens to PySpark's layout: see `observe`.
    layout: str = "kept"


def groups(pairs):
    found = {}
    for key, value in pairs:
        found.setdefault(key, []).append(value)
    return found


def joined(left, right, keep_left, keep_right):
    left, right = groups(left), groups(right)
    return [
        (key, (v, w))
        for key in {**left, **right}
        for v in left.get(key, [None] * keep_right)
        for w in right.get(key, [None] * keep_left)
    ]


def as_number(values):
    return reduce(lambda total, value: (total * 31 + (value or 0) + 1) % 1009, values, 7)


def of_group(values):
    return as_number(sorted(values))


def total_order(pair):
    return pair[1], repr(pair[0])


def in_fixed_order(rdd):
    return rdd.mapPartitions(lambda pairs: sorted(pairs, key=total_order), True)


def some_pairs(random):
    keys = random.sample(KEYS, random.randint(1, len(KEYS)))
    size = random.choice([0, 1, 7, 30, 90])
    return [(random.choice(keys), random.randint(-20, 20)) for _ in range(size)]


def narrow_steps(random):
    m = random.randint(2, 5)

    def rekey(pair):
        return KEYS[pair[1] * m % len(KEYS)], pair[1] + m

    def keep(pair):
        return pair[1] % m

    def spread(value):
        return range(value, value + value % 3)

    return [
        Step(f"map {m}", lambda r: r.map(rekey), lambda xs: list(map(rekey, xs))),
        Step(f"filter {m}", lambda r: r.filter(keep), lambda xs: list(filter(keep, xs))),
        Step("mapValues", lambda r: r.mapValues(abs), lambda xs: [(k, abs(v)) for k, v in xs]),
        Step(
            "flatMapValues",
            lambda r: r.flatMapValues(spread),
            lambda xs: [(k, w) for k, v in xs for w in spread(v)],
        ),
        Step("keyBy", lambda r: r.values().keyBy(abs), lambda xs: [(abs(v), v) for _, v in xs]),
        Step("glom", lambda r: r.glom().flatMap(list), list),
        Step("cache", lambda r: r.cache(), list),
        Step("self-union", lambda r: r + r.filter(keep), lambda xs: xs + list(filter(keep, xs))),
        Step(f"coalesce {m}", lambda r: r.coalesce(m), list, "coalesced"),
        Step(f"repartition {m}", lambda r: r.repartition(m), list, "dealt"),
    ]


def wide_steps(random):
    n, up = random.choice([None, None, 1, 2, 3, 5]), random.random() < 0.5

    def folded(f):
        return lambda xs: [(key, f(values)) for key, values in groups(xs).items()]

    def aggregated(rdd):
        return rdd.aggregateByKey([], lambda a, v: a.append(v) or a, add, n).mapValues(of_group)

    def by_length(key):
        return len(repr(key))

    return [
        Step(f"reduceByKey {n}", lambda r: r.reduceByKey(add, n), folded(sum), "hashed"),
        Step(f"foldByKey {n}", lambda r: r.foldByKey(-999, max, n), folded(max), "hashed"),
        Step(f"aggregateByKey {n}", aggregated, folded(of_group), "hashed"),
        Step(
            f"groupByKey {n}",
            lambda r: r.groupByKey(n).mapValues(of_group),
            folded(of_group),
            "hashed",
        ),
        Step(f"distinct {n}", lambda r: r.distinct(n), lambda xs: list(set(xs)), "hashed"),
        Step(f"partitionBy {n}", lambda r: r.partitionBy(n), list, "placed"),
        Step(f"partitionBy length {n}", lambda r: r.partitionBy(n, by_length), list, "placed"),
        Step(
            f"repartitionAndSort {n} {up}",
            lambda r: r.repartitionAndSortWithinPartitions(n, ascending=up, keyfunc=repr),
            list,
            "placed",
        ),
        Step(
            f"sortBy {n} {up}",
            lambda r: in_fixed_order(r).sortBy(total_order, up, n),
            lambda xs: sorted(xs, key=total_order, reverse=not up),
            "sorted",
        ),
        Step(
            f"sortByKey {n} {up}",
            lambda r: in_fixed_order(r).map(lambda p: (p[1] // 2, p[1])).sortByKey(up, n),
            lambda xs: [(v // 2, v) for _, v in xs],
            "sorted",
        ),
    ]


def binary_steps(random):
    n, ys, slices = random.choice([None, None, 2, 3]), some_pairs(random)[:30], random.randint(1, 3)
    placed = random.choice([None, 2, 3])

    def other(rdd):
        source = rdd.context.parallelize(ys, slices)
        return source.partitionBy(placed) if placed else source

    def step(name, on_rdds, on_list, layout="hashed"):
        label = f"{name} {n} with {len(ys)} in {slices} by {placed}"
        return Step(label, lambda r: on_rdds(r, other(r)), on_list, layout)

    def join(name, *outer):
        return step(
            name,
            lambda a, b: getattr(a, name)(b, n).mapValues(as_number),
            lambda xs: [(key, as_number(both)) for key, both in joined(xs, ys, *outer)],
        )

    def cogrouped(xs):
        sides = groups(xs), groups(ys)
        keys = {**sides[0], **sides[1]}
        return [(key, as_number(of_group(side.get(key, [])) for side in sides)) for key in keys]

    return [
        join("join", False, False),
        join("leftOuterJoin", True, False),
        join("rightOuterJoin", False, True),
        join("fullOuterJoin", True, True),
        step(
            "cogroup",
            lambda a, b: a.cogroup(b, n).mapValues(lambda both: as_number(map(of_group, both))),
            cogrouped,
        ),
        step("subtract", lambda a, b: a.subtract(b, n), lambda xs: [x for x in xs if x not in ys]),
        step(
            "subtractByKey",
            lambda a, b: a.subtractByKey(b, n),
            lambda xs: [x for x in xs if x[0] not in groups(ys)],
        ),
        step("intersection", lambda a, b: a.intersection(b), lambda xs: list(set(xs) & set(ys))),
        step("union", lambda a, b: a.union(b), lambda xs: xs + ys, "kept"),
        step("sc.union", lambda a, b: a.context.union([a, b]), lambda xs: xs + ys, "kept"),
        step(
            "cartesian",
            lambda a, b: a.cartesian(b.filter(lambda y: y[1] > 15)).map(
                lambda both: (both[0][0], both[0][1] - both[1][1])
            ),
            lambda xs: [(k, v - w) for k, v in xs for _, w in ys if w > 15],
            "mixed",
        ),
    ]


def positional_steps(random):
    seed, again = random.randint(0, 99), random.random() < 0.5

    def step(name, operator):
        return Step(f"{name} {seed} {again}", lambda r: operator(in_fixed_order(r)), None, "drawn")

    def numbered(rdd):
        return rdd.map(lambda both: (both[0][0], both[1]))

    return [
        step("sample", lambda r: r.sample(again, 0.6, seed)),
        step("randomSplit", lambda r: r.randomSplit([1, 2], seed)[again]),
        step("zipWithIndex", lambda r: numbered(r.zipWithIndex())),
        step("zipWithUniqueId", lambda r: numbered(r.zipWithUniqueId())),
    ]


def chain(seed, positional):
    """The first records, their number of partitions, and the steps."""
    random = Random(seed)
    pairs, slices, steps = some_pairs(random), random.randint(1, 4), []
    families = [narrow_steps, wide_steps, binary_steps] + [positional_steps] * positional
    model, length = pairs, random.randint(1, 5)
    while len(steps) < length and len(model) < LARGEST:
        step = random.choice(random.choice(families)(random))
        # `repartition` is meant to differ from PySpark, and so would all that follows it.
        if positional and step.layout == "dealt":
            length = len(steps) + 1
        steps.append(step)
        model = step.on_list(model) if step.on_list else model
    return pairs, slices, steps


def check_against_model(sc, seed):
    pairs, slices, steps = chain(seed, positional=False)
    rdd, names = sc.parallelize(pairs, slices), [step.name for step in steps]
    for step in steps:
        rdd, pairs = step.on_rdd(rdd), step.on_list(pairs)
    records = rdd.collect()
    assert Counter(records) == Counter(pairs), (seed, names)
    if names[-1].startswith("sortBy "):
        assert records == pairs, (seed, names)
    assert rdd.take(5) == records[:5], (seed, names)
    assert rdd.top(3, total_order) == sorted(pairs, key=total_order)[:-4:-1], (seed, names)
    for key, _ in pairs[:1]:
        assert sorted(rdd.lookup(key)) == sorted(groups(pairs)[key]), (seed, names)
    assert rdd.map(itemgetter(1)).sum() == sum(v for _, v in pairs), (seed, names)


def observe(sc, seed):
    """The partitions of a chain, in as much detail as is meant to be the same as on PySpark."""
    pairs, slices, steps = chain(seed, positional=True)
    rdd, ordered, counts = sc.parallelize(pairs, slices), True, []
    for step in steps:
        rdd = step.on_rdd(rdd)
        ordered = step.layout in ("sorted", "drawn") or (
            ordered and step.layout not in ("hashed", "mixed", "dealt")
        )
        counts.append((rdd.getNumPartitions(), rdd.partitioner is not None))
    partitions = [rdd.collect()] if steps[-1].layout == "dealt" else rdd.glom().collect()
    contents = partitions if ordered else [sorted(part, key=total_order) for part in partitions]
    return seed, [step.name for step in steps], counts, contents


if __name__ == "__main__":
    from pyspark import SparkContext

    with SparkContext() as context:
        for number in range(int(sys.argv[1]), int(sys.argv[2])):
            print("chain", *observe(context, number), flush=True)
