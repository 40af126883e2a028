"""Keys, orders, and the objects that records and functions are made of."""

import enum
import random
from collections import OrderedDict, namedtuple
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from operator import add, itemgetter

import numpy
import pytest
from firesteel import Row, SparkFiles
from firesteel.errors import Py4JJavaError
from firesteel.sql import SparkSession

Point = namedtuple("Point", "x y")


@dataclass(frozen=True, order=True)
class Version:
    major: int
    minor: int


SORT_KEYS = {
    "mixed numbers": lambda n: [n, n / 3, n > 0, -0.0, float("inf")][n % 5],
    "around 2**53": lambda n: [2**53 + n, float(2**53 + n), 2**63 - 1 - abs(n)][n % 3],
    "huge": lambda n: n * 10**30 if n % 2 else n,
    "text": lambda n: ["", "a", "a\0", "é", "\uffff", "😀", "ab"][n % 7] * (n % 3),
    "surrogates": lambda n: ["\ud800", "z", "\ue000"][n % 3],
    "bytes": lambda n: bytes([0, 255, n % 3][: n % 4]),
    "tuples": lambda n: (n % 3, str(n % 4), (n,))[: n % 4],
    "None that is never compared": lambda n: (n, None),
    "lists": lambda n: [n % 2] * (n % 5),
    "named and plain tuples": lambda n: Point(n % 4, n) if n % 2 else (n % 4, n),
    "dates": lambda n: date(1970, 1, 1) + timedelta(n),
    "naive times": lambda n: datetime(1970, 1, 1) + timedelta(microseconds=n),
    "aware times": lambda n: datetime(2020, 1, 1, tzinfo=timezone(timedelta(minutes=n))),
    "durations": lambda n: timedelta(days=n * 10**7, microseconds=n),
    "Decimal and Fraction": lambda n: [Decimal(n) / 7, n, Fraction(n, 3)][n % 3],
    "NumPy": lambda n: [numpy.int32(n), numpy.float32(n / 4), numpy.uint8(n % 9)][n % 3],
    "dataclass": lambda n: Version(n % 3, -n),
}


@pytest.mark.parametrize("ascending", [True, False])
@pytest.mark.parametrize("name", SORT_KEYS)
def test_a_sort_is_pythons_stable_sort(sc, name, ascending):
    numbers = random.Random(name).choices(range(-40, 40), k=120)
    pairs = [(SORT_KEYS[name](number), at) for at, number in enumerate(numbers)]
    expected = [at for _, at in sorted(pairs, key=itemgetter(0), reverse=not ascending)]
    rdd = sc.parallelize(pairs, 3)
    assert rdd.sortByKey(ascending, 4).values().collect() == expected
    in_one = rdd.repartitionAndSortWithinPartitions(1, lambda _: 0, ascending)
    assert in_one.values().collect() == expected


def test_a_sort_needs_only_less_than(sc):
    class ByLength:
        def __init__(self, word):
            self.word = word

        def __lt__(self, other):
            return len(self.word) < len(other.word)

    words = ["ccc", "a", "dddd", "bb", "e"]
    assert sc.parallelize(words).sortBy(ByLength).collect() == sorted(words, key=len)


def test_an_accumulators_own_method_can_be_the_function(sc):
    total = sc.accumulator(0)
    sc.range(5).foreach(total.add)
    assert total.value == 10


def test_nan_is_greatest_in_any_key(sc):
    nan = float("nan")
    rdd = sc.parallelize([2, nan, Decimal(1), nan, 3.5])
    assert repr(rdd.sortBy(float, False).collect()) == "[nan, nan, 3.5, 2, Decimal('1')]"
    nested = sc.parallelize([(0, nan), (0, 1), (-1, nan)]).sortBy(lambda pair: pair)
    assert repr(nested.collect()) == "[(-1, nan), (0, 1), (0, nan)]"


@pytest.mark.parametrize("keys", [[1, "a"], [None, 1], [date.min, datetime.min], [(1,), [1]]])
def test_keys_that_python_cannot_compare_are_an_error(sc, keys):
    with pytest.raises(Py4JJavaError, match="TypeError"):
        sc.parallelize(keys, 2).sortBy(lambda key: key).collect()


def test_a_sort_that_python_decides_counts_accumulators_once(sc):
    calls = sc.accumulator(0)
    pairs = sc.parallelize([(1, 1), (2, 1), (3, 1), (Decimal(0), 1)], 2)
    counted = pairs.partitionBy(1).mapValues(calls.add)
    assert counted.repartitionAndSortWithinPartitions().keys().collect() == [0, 1, 2, 3]
    assert calls.value == 4


def test_a_sorted_rdd_has_a_partitioner(sc):
    ordered = sc.range(9).keyBy(abs).sortByKey(numPartitions=3)
    assert ordered.join(ordered.mapValues(str)).getNumPartitions() == 3
    assert ordered.lookup(7) == [7]
    assert ordered.sortBy(itemgetter(1)).partitioner is None


def test_records_come_back_with_their_types(sc):
    color = enum.Enum("Color", "RED")
    loop = []
    loop.append(loop)
    records = [
        *(None, True, -(2**63), 2**64, -0.0, 1j, "\ud800", b"", bytearray(b"a"), {1}, range(3)),
        *(Point(1, [2]), OrderedDict(a=1), {(1,): {}}, color.RED, Row(a=Row(b=1)), loop),
        numpy.arange(3),
    ]
    assert repr(sc.parallelize(records).repartition(1).cache().collect()) == repr(records)


def test_records_see_their_class_as_it_is_now(programs):
    source = """
        from pyspark import SparkContext
        sc = SparkContext()

        class Item:
            def worth(self):
                return Item.units * PRICE * rate.value

        for PRICE in 1, 2, 3:
            Item.units, rate = PRICE, sc.broadcast(10)
            print(sc.parallelize([Item()]).repartition(2).map(lambda item: item.worth()).sum())
    """
    assert programs.submit(source).split() == ["10", "40", "90"]


def test_a_broadcast_inside_a_broadcast(sc):
    inner = sc.broadcast(5)
    outer = sc.broadcast([inner])
    assert sc.range(1).map(lambda _: outer.value[0].value).collect() == [5]


def test_parallelize_takes_what_is_iterated_whatever_its_length(sc):
    class Table:
        def __len__(self):
            return 1

        def __iter__(self):
            return iter("abc")

    assert sc.parallelize(Table()).collect() == ["a", "b", "c"]


def test_seeding_the_random_module_fixes_samples(sc):
    # As recorded on PySpark.
    random.seed(4)
    assert sc.range(20).sample(False, 0.3).collect() == [1, 2, 4, 5, 6, 7, 8, 11, 16, 17]
    assert sc.range(10).randomSplit([1, 1])[0].collect() == [1, 3, 4, 5, 6, 7, 8]


def test_statistics_are_numpy_floats_as_in_pyspark(sc):
    stats = sc.parallelize([1, 2]).stats()
    assert repr((stats.mean(), stats.stdev(), stats.max())) == repr(
        (1.5, numpy.float64(0.5), numpy.float64(2))
    )


def test_a_histogram_respects_the_edges_it_is_given(sc):
    tenths = sc.parallelize([n / 10 for n in range(5)])
    assert tenths.histogram([0, 0.1, 0.2, 0.3, 0.4])[1] == [1, 1, 1, 2]
    assert sc.range(11).histogram(6)[1] == [2, 2, 1, 2, 2, 2]


def test_an_added_file_can_be_imported(sc, tmp_path):
    (tmp_path / "added_module.py").write_text("ANSWER = 3")
    sc.addFile(tmp_path / "added_module.py")
    assert sc.range(1).map(lambda _: __import__("added_module").ANSWER).collect() == [3]
    assert __import__("added_module").__file__ == SparkFiles.get("added_module.py")


@pytest.mark.parametrize("record", [(1, 2, 3), [1, 2, 3], Row(a=1, b=2, c=3), {0: 1, 1: 2}])
def test_a_join_takes_the_first_two_items_of_a_record(sc, record):
    left, right = sc.parallelize([record]), sc.parallelize([(1, 4, 5)])
    assert left.join(right).collect() == [(1, (2, 4))]
    assert left.cogroup(right).flatMapValues(lambda both: both[0]).collect() == [(1, 2)]


def test_grouping_refuses_a_record_that_is_no_pair(sc):
    with pytest.raises(Py4JJavaError, match="too many values"):
        sc.parallelize([(1, 2, 3)]).groupByKey().count()


def test_a_sort_by_key_gives_tuples_unless_it_has_one_partition(sc):
    lists = sc.parallelize([["b", 1], ["a", 2]])
    assert lists.sortByKey().collect() == [("a", 2), ("b", 1)]
    assert lists.sortByKey(numPartitions=1).collect() == [["a", 2], ["b", 1]]


def test_a_partition_function_gets_the_collection_that_the_last_one_returned(sc, tmp_path):
    assert sc.range(4).mapPartitions(lambda ns: [len(ns), sum(ns)]).collect() == [2, 1, 2, 5]
    assert sc.range(4).glom().mapPartitions(next).collect() == [0, 1, 2, 3]
    keys = sc.range(4).mapPartitions(lambda ns: dict.fromkeys(ns, 9))
    assert keys.mapPartitions(lambda mapping: mapping.values()).sum() == 36
    assert keys.countByValue() == dict.fromkeys(range(4), 1)
    keys.saveAsPickleFile(tmp_path / "out")
    assert sc.pickleFile(tmp_path / "out").collect() == [0, 1, 2, 3]


def test_empty_files_and_inner_folders(sc, tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/b").write_text("b")
    (tmp_path / "empty").touch()
    assert sc.textFile(tmp_path / "empty").getNumPartitions() == 0
    assert sc.wholeTextFiles(tmp_path).collect() == [(f"file:{tmp_path}/empty", "")]
    with pytest.raises(Py4JJavaError, match="folder inside"):
        sc.textFile(tmp_path).count()


def test_a_pickle_file_of_rows_names_only_what_spark_has(programs):
    source = """
        from pyspark import Row, SparkContext
        SparkContext().parallelize([Row(a=1)], 1).saveAsPickleFile("out")
    """
    programs.submit(source)
    written = (programs.folder / "out/part-00000").read_bytes()
    assert b"pyspark.sql.types" in written and b"firesteel" not in written


def test_dicts_in_a_sequence_file(sc, tmp_path):
    pairs = [(1, {"a": 2**40, 0.5: {None: True}, 7: bytearray(b"\0")}), (2, {})]
    sc.parallelize(pairs).saveAsSequenceFile(tmp_path / "out")
    assert sc.sequenceFile(tmp_path / "out").collect() == pairs


def test_a_builder_keeps_its_settings_as_a_class_attribute():
    class Job:
        builder = SparkSession.builder.appName("mine")

    assert Job.builder is Job().builder
    assert SparkSession.builder is not SparkSession.builder


def test_the_values_of_a_key_keep_their_order(sc):
    pairs = sc.range(60, numSlices=4).map(lambda n: (n % 2, n))
    expected = {key: list(range(key, 60, 2)) for key in (0, 1)}
    assert pairs.groupByKey().mapValues(list).collectAsMap() == expected
    assert pairs.mapValues(lambda n: [n]).reduceByKey(add).collectAsMap() == expected


def test_a_small_result_has_its_keys_in_order_of_arrival(sc):
    words = ["pear", "fig", "plum", "fig", "lime", "pear", "date", "kiwi"]
    arrived = list(dict.fromkeys(words))
    pairs = sc.parallelize(words, 3).map(lambda word: (word, 1))
    assert pairs.reduceByKey(max, 1).keys().collect() == arrived
    assert pairs.groupByKey(1).keys().collect() == arrived
    assert pairs.keys().distinct(1).collect() == arrived
    others = sc.parallelize([("yuzu", 0), ("kiwi", 0), ("pear", 0), ("acai", 0)], 2)
    joined = pairs.fullOuterJoin(others, 1).keys().collect()
    assert list(dict.fromkeys(joined)) == [*arrived, "yuzu", "acai"]


def test_a_sort_counts_once_when_only_some_keys_need_python(sc):
    seen = sc.accumulator(0)
    keys = sc.parallelize([4, 2, Decimal(1), 3], 2).map(lambda key: seen.add(1) or key)
    assert keys.sortBy(lambda key: key).collect() == [1, 2, 3, 4]
    assert seen.value == 4
