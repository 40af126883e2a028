"""More data than memory, and long lineages."""

import resource
import sys
from operator import add

import pytest

BUDGET = 32 << 20
RECORDS, LENGTH = 50_000, 4000


def peak_memory(_=None):
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )


def text_of(number):
    return f"{number * 7919 % RECORDS:08}" * (LENGTH // 8)


def group(texts):
    sizes = texts.groupBy(lambda text: text[6:8]).mapValues(lambda g: sum(map(len, g)))
    assert sizes.values().collect() == [RECORDS * LENGTH // 100] * 100


def one_group(texts):
    def twice(values):
        return len(values), sum(map(len, values)), sum(int(text[:8]) for text in values)

    found = texts.groupBy(lambda _: 0).values().map(twice).collect()
    assert found == [(RECORDS, RECORDS * LENGTH, sum(range(RECORDS)))]


def sort(texts):
    assert texts.sortBy(lambda text: text[:8]).map(lambda text: int(text[:8])).collect() == list(
        range(RECORDS)
    )


def join(texts):
    keyed = texts.keyBy(lambda text: text[:8])
    assert keyed.join(keyed).filter(lambda pair: pair[1][0] == pair[1][1]).count() == RECORDS


def join_on_one_key(texts):
    few = texts.context.parallelize([(0, "a")])
    assert few.join(texts.keyBy(lambda _: 0)).count() == RECORDS


def fold(texts):
    longer = texts.keyBy(lambda text: int(text[:8]) // 2).reduceByKey(add)
    assert longer.values().map(len).countByValue() == {2 * LENGTH: RECORDS // 2}


def cache(texts):
    assert [texts.cache().map(len).sum() for _ in range(2)] == [RECORDS * LENGTH] * 2


@pytest.mark.parametrize("job", [group, one_group, sort, join, join_on_one_key, fold, cache])
def test_the_budget_holds_for_six_times_as_much_data(new_context, job):
    sc = new_context("local", {"spark.firesteel.memory": f"{BUDGET >> 20}m"})
    probe = sc.range(1).map(peak_memory)
    idle = probe.max()
    job(sc.range(RECORDS, numSlices=2).map(text_of))
    assert probe.max() - idle < 1.25 * BUDGET


def test_a_chain_of_thousands_of_steps(sc):
    rdd = sc.range(2)
    for _ in range(5000):
        rdd = rdd.map(lambda n: n + 1)
    assert rdd.collect() == [5000, 5001]


def test_a_chain_of_hundreds_of_generators(sc):
    rdd = sc.range(2)
    for _ in range(300):
        rdd = rdd.mapPartitions(lambda numbers: (n + 1 for n in numbers))
    assert rdd.collect() == [300, 301]


def test_a_thousand_unions(sc):
    rdd = sc.emptyRDD()
    for number in range(1000):
        rdd = rdd.union(sc.parallelize([number], 1))
    assert rdd.coalesce(2).collect() == list(range(1000))


def test_hundreds_of_shuffles_in_one_job(sc):
    rdd = sc.parallelize([(0, 1), (1, 1)])
    for _ in range(300):
        rdd = rdd.map(lambda pair: (pair[0] + 1, pair[1])).reduceByKey(add)
    assert rdd.collectAsMap() == {300: 1, 301: 1}


def test_only_a_loop_has_its_partitions_limited(sc):
    doubling, counts = sc.range(1), []
    for _ in range(10):
        doubling = doubling.union(doubling).distinct()
        counts.append(doubling.getNumPartitions())
    assert counts == [4, 8, 16, 32, 64, 128, 256, 256, 256, 256]
    assert sc.union([sc.range(1) for _ in range(200)]).distinct().getNumPartitions() == 400
    assert sc.range(1).repartition(900).distinct().distinct().getNumPartitions() == 900


def test_a_long_loop_that_caches_each_round(sc):
    links = sc.parallelize([(n, n) for n in range(4)]).partitionBy(2).cache()
    state = links.mapValues(lambda _: 0)
    for done in range(1, 151):
        earlier, state = state, links.join(state).mapValues(sum).cache()
        assert state.values().sum() == 6 * done
        earlier.unpersist()
