"""A test for each row of the tables in tests/conformance/pyspark/README.md, in their order."""

import math
from operator import add

import pytest
from firesteel.errors import Py4JJavaError

NAN = float("nan")


def counted(sc, rdd):
    calls = sc.accumulator(0)
    return calls, rdd.map(lambda record: calls.add(1) or record)


def test_a_list_that_is_refilled_is_collected_as_it_was(sc):
    def refill(numbers):
        shared = []
        for number in numbers:
            shared[:] = [number]
            yield shared

    assert sc.range(8, numSlices=1).mapPartitions(refill).collect() == [[n] for n in range(8)]


@pytest.mark.parametrize("slices", [1, 2, 4])
def test_records_that_were_one_object_are_copies(sc, slices):
    def increment(record):
        record[0] += 1
        return record[0]

    assert sc.parallelize([[0]] * 4, slices).map(increment).collect() == [1, 1, 1, 1]


def test_stop_iteration_does_not_drop_a_record(sc):
    def stop_at_two(number):
        return next(iter(())) if number == 2 else number

    with pytest.raises(Py4JJavaError, match="StopIteration"):
        sc.range(6, numSlices=1).mapPartitions(lambda it: map(stop_at_two, it)).collect()


@pytest.mark.parametrize("slices", [1, 2, 4])
def test_nan_is_one_key(sc, slices):
    [(key, total)] = sc.parallelize([(NAN, 1)] * 4, slices).reduceByKey(add).collect()
    assert math.isnan(key) and total == 4


def test_nan_sorts_last(sc):
    ordered = sc.parallelize([3, NAN, 1, 2, NAN, 0]).sortBy(lambda x: x).collect()
    assert repr(ordered) == "[0, 1, 2, 3, nan, nan]"


def test_fold_leaves_the_callers_zero_alone(sc):
    zero, rdd = [], sc.parallelize([[0], [1]])
    assert [rdd.fold(zero, lambda a, b: a.extend(b) or a) for _ in range(2)] == [[0, 1], [0, 1]]
    assert zero == []


def test_changes_to_a_broadcast_stay_in_their_task(sc):
    shared = sc.broadcast([])
    lengths = sc.range(6, numSlices=6).map(lambda n: shared.value.append(n) or len(shared.value))
    assert lengths.collect() == [1] * 6


def test_bytes_are_saved_as_they_are(sc, tmp_path):
    sc.parallelize([b"\xff\xfe"], 1).saveAsTextFile(tmp_path / "out")
    assert (tmp_path / "out/part-00000").read_bytes() == b"\xff\xfe\n"


def test_the_mean_of_nothing_is_nan(sc):
    assert math.isnan(sc.parallelize([]).mean())


def test_a_sort_computes_its_input_once(sc):
    calls, rdd = counted(sc, sc.range(10))
    assert rdd.sortBy(lambda n: -n).collect() == list(range(9, -1, -1))
    assert calls.value == 10


def test_a_local_checkpoint_is_used(sc):
    calls, rdd = counted(sc, sc.range(10))
    rdd.localCheckpoint()
    assert (rdd.sum(), rdd.sum(), calls.value) == (45, 45, 10)


def test_set_if_missing_respects_the_command_line(programs):
    source = """
        from pyspark import SparkConf, SparkContext
        conf = SparkConf().setIfMissing("spark.example", "default")
        print(SparkContext(conf=conf).getConf().get("spark.example"))
    """
    assert programs.submit(source, "--conf", "spark.example=given") == "given\n"


def test_repartition_is_even(sc):
    assert set(sc.range(20).repartition(8).glom().map(len).collect()) == {2, 3}


def test_keys_that_have_no_order_can_spill(new_context):
    sc = new_context(settings={"spark.firesteel.memory": "16m"})
    pairs = sc.range(40_000).map(lambda n: (None if n % 2 else "key", "x" * 1000))
    assert pairs.groupByKey().mapValues(len).collectAsMap() == {None: 20_000, "key": 20_000}


def test_an_exception_before_a_pipe_arrives(sc):
    with pytest.raises(Py4JJavaError, match="ZeroDivisionError"):
        sc.range(5).map(lambda n: 1 // (n - 3)).pipe("cat").collect()


def test_two_hundred_maps(sc):
    rdd = sc.range(3)
    for _ in range(200):
        rdd = rdd.map(lambda n: n + 1)
    assert rdd.collect() == [200, 201, 202]


def test_top_of_no_partitions(sc):
    assert sc.emptyRDD().top(1) == []


def test_sequence_file_of_small_and_large_integers(sc, tmp_path):
    pairs = [("a", 1), ("b", 2**40)]
    sc.parallelize(pairs).saveAsSequenceFile(tmp_path / "out")
    assert sc.sequenceFile(tmp_path / "out").collect() == pairs
    assert b"LongWritable" in (tmp_path / "out/part-00000").read_bytes()
