"""Every door, on S3 and on HDFS. Properties are given to the driver alone."""

import bz2
import gzip
import json
import random
import subprocess

import pytest
from doors import OnHdfs, OnS3, defines, failure, firesteel, rust_tests, submit
from hosts import wait_until


@pytest.fixture(params=["s3", "hdfs"])
def place(request, tmp_path):
    if request.param == "s3":
        return OnS3(request.getfixturevalue("minio"))
    return OnHdfs(request.getfixturevalue("hdfs"), tmp_path)


def parts(files, folder):
    assert files[f"{folder}/_SUCCESS"] == b""
    return [data for name, data in sorted(files.items()) if name.startswith(f"{folder}/part-")]


@pytest.mark.smoke
def test_the_rust_api_save_modes_races_and_zombies(place):
    properties = "\n".join(f"{name}={value}" for name, value in place.properties.items())
    rust_tests(TEST_ROOT=place.url, TEST_PROPERTIES=properties)
    assert [name for name in place.files() if ".firesteel" in name or "pending" in name] == []


@pytest.mark.smoke
def test_the_command_sorts_large_and_compressed_files(place):
    numbers = random.Random(1)
    lines = [b"%s\n" % numbers.randbytes(200).hex().encode() for _ in range(30_000)]
    inputs = {
        "in/plain": b"".join(lines[:29_000]),
        "in/a.gz": gzip.compress(b"".join(lines[29_000:29_500])),
        "in/below/b.bz2": bz2.compress(b"".join(lines[29_500:]), 1),
        "in/empty": b"",
        "in/_hidden": b"no\n",
    }
    place.put(inputs)
    command = ["sort", f"{place.url}/in/", "-o", f"{place.url}/new/out", *defines(place.properties)]
    firesteel(*command, "--master", "processes[2]", "--memory", "32M")
    files = place.files()
    assert b"".join(parts(files, "new/out")) == b"".join(sorted(lines))
    assert {name for name in files if not name.startswith("new/out/")} == set(inputs)
    assert "already exists" in failure(*command)


def test_globs_and_odd_names_are_as_on_a_local_disk(place, tmp_path):
    names = ["a b.txt", "x[1].txt", "x1.txt", "été/100%.txt", "été/%41#?.txt", "a+b=c&d.txt"]
    names += ["d[0]/one", "d[0]/two", "y/2024/m/f", "y/2025/m/f", "y/2025/n/f", "y/_t/m/f", "y/f"]
    files = {name: f"{name}\n".encode() for name in names}
    place.put(files)
    for name, data in files.items():
        (tmp_path / "local" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "local" / name).write_bytes(data)
    patterns = [*names[:6], "*.txt", "x[0-9].txt", "d[0]/t*", "y/*/m/f", "y/{2024,2025/n}", "é*"]
    patterns += ["y/202?/*/f", "y//2025/../2024/", r"x\[1\].*", "{y/f,nothing}", "y/*"]

    def found(root):
        paths = [f"{root}/{pattern}" for pattern in patterns]
        return firesteel("grep", "", *paths, *defines(place.properties)).stdout.splitlines()

    assert found(place.url) == found(tmp_path / "local")
    for pattern, words in [("no", "does not exist"), ("no*", "no file matches"), ("[", "closed")]:
        assert words in failure("sort", f"{place.url}/{pattern}", *defines(place.properties))

    odd = "out é [1] 100% #+"
    firesteel("sort", "-", "-o", f"{place.url}/{odd}", *defines(place.properties), input="b\na\n")
    assert parts(place.files(), odd) == [b"a\nb\n"]


def test_terasort(place):
    options = defines(place.properties)
    made = firesteel("teragen", "20000", f"{place.url}/rows", *options).stderr
    firesteel("terasort", f"{place.url}/rows", f"{place.url}/sorted", *options)
    firesteel("teravalidate", f"{place.url}/sorted", f"{place.url}/report", *options)
    [report] = parts(place.files(), "report")
    assert report.decode().split() == ["checksum", made.split("(")[1].split()[0]]


@pytest.mark.smoke
def test_streaming_reads_ships_and_writes_and_keeps_the_keys_to_itself(place, tmp_path):
    mapper = b'#!/bin/sh\necho "$mapreduce_map_input_file $(cat) $(cat lib/_word)"\nenv\n'
    place.put({"in/a": b"flint\n", "code/map.sh": mapper, "code/lib/_word": b"steel"})
    done = firesteel(
        *["streaming", *defines(place.properties), "--master", "processes[2]", "-verbose"],
        *["-files", f"{place.url}/code/map.sh#mapper,{place.url}/code/lib", "-mapper", "mapper"],
        *["-input", f"{place.url}/in", "-output", f"{place.url}/out"],
        cwd=tmp_path,
    )
    [output] = map(bytes.decode, parts(place.files(), "out"))
    assert f"{place.url}/in/a flint steel\t\n" in output
    assert f"mapreduce_output_fileoutputformat_outputdir={place.url}/out\t\n" in output
    for secret in ["Secret", "test-key-id"]:
        assert secret not in output + done.stderr


def test_a_job_that_fails_leaves_nothing(place):
    inputs = {f"in/{number}": b"%d\n" % number * (9 - number) for number in range(6)}
    place.put(inputs)
    job = ["streaming", *defines(place.properties), "--threads", "1", "-reducer", "NONE"]
    job += ["-input", f"{place.url}/in", "-output", f"{place.url}/out", "-mapper", "grep -v 4"]
    assert firesteel(*job, check=False).returncode == 1
    assert place.files() == inputs


@pytest.mark.smoke
def test_python_reads_and_writes_every_format(place, tmp_path):
    place.put({"in/a": b"1234", "in/b": b"56\n78\n", "lib/helper.py": b"WORD = 'steel'\n"})
    program = """
        import json, os
        root, properties = arguments[0], json.loads(arguments[1])
        text = "org.apache.hadoop.mapreduce.lib.{}put.Text{}putFormat".format
        pairs = sc.parallelize([(1, "a"), (2, "b"), (3, "c")], 2)

        # For one call, and then for all.
        pairs.saveAsNewAPIHadoopFile(f"{root}/hadoop", text("out", "Out"), conf=properties)
        lines = sc.newAPIHadoopFile(f"{root}/hadoop", text("in", "In"), "", "", conf=properties)
        assert lines.values().collect() == ["1\\ta", "2\\tb", "3\\tc"]
        for name, value in properties.items():
            sc._jsc.hadoopConfiguration().set(name, value)
        assert "Secret" not in repr(sc._jsc.hadoopConfiguration())

        pairs.saveAsSequenceFile(f"{root}/sequence")
        pairs.saveAsPickleFile(f"{root}/pickle")
        pairs.values().saveAsTextFile(f"{root}/text", "org.apache.hadoop.io.compress.GzipCodec")
        assert sc.sequenceFile(f"{root}/sequence").collect() == pairs.collect()
        assert sc.pickleFile(f"{root}/pickle").collect() == pairs.collect()
        assert sc.textFile(f"{root}/text,{root}/in/b").collect() == ["a", "b", "c", "56", "78"]
        assert sc.wholeTextFiles(f"{root}/in").first() == (f"{root}/in/a", "1234")
        assert sc.binaryFiles(f"{root}/in").values().collect() == [b"1234", b"56\\n78\\n"]
        assert sc.binaryRecords(f"{root}/in/a", 2).collect() == [b"12", b"34"]

        sc.setCheckpointDir(f"{root}/checkpoints")
        keys = pairs.keys()
        keys.checkpoint()
        assert keys.sum() == 6 and keys.getCheckpointFile().startswith(f"{root}/checkpoints/")
        assert sc.pickleFile(keys.getCheckpointFile()).collect() == [1, 2, 3]

        sc.addPyFile(f"{root}/lib/helper.py")
        assert keys.map(lambda _: __import__("helper").WORD).first() == "steel"

        # A forked child has none of the threads that have served its parent.
        sc.stop()
        if os.fork() == 0:
            settings = [(f"spark.hadoop.{name}", value) for name, value in properties.items()]
            with pyspark.SparkContext(conf=pyspark.SparkConf().setAll(settings)) as child:
                print(child.textFile(f"{root}/in/a").collect(), flush=True)
            os._exit(0)
        os.wait()
    """
    assert submit(tmp_path, program, place.url, json.dumps(place.properties)) == "['1234']\n"
    assert list(map(gzip.decompress, parts(place.files(), "text"))) == [b"a\n", b"b\nc\n"]
    options = defines(place.properties)
    assert firesteel("inspect", f"{place.url}/sequence", *options).stdout == "1\ta\n2\tb\n3\tc\n"


@pytest.mark.smoke
def test_tables_in_every_format_and_mode(place, tmp_path):
    program = """
        import pyspark.sql
        spark = pyspark.sql.SparkSession(sc)
        rows = [(number, f"k {number % 2}%") for number in range(6)]
        frame = spark.createDataFrame(rows, "n long, key string")
        for format in ["csv", "json", "parquet"]:
            path = f"{arguments[0]}/{format}"
            def write(frame, mode):
                frame.write.partitionBy("key").save(path, format, mode, header=True)
            def read():
                return spark.read.load(path, format, header=True, inferSchema=True)
            write(frame, "error")
            write(frame, "append")
            write(frame, "ignore")
            write(read(), "overwrite")
            print(sorted(map(tuple, read().collect())) == sorted(rows * 2))
    """
    assert submit(tmp_path, program, place.url, conf=place.properties) == "True\n" * 3


@pytest.mark.smoke
def test_a_job_on_another_machine_leaves_a_shared_folders_staging_alone(new_host, tmp_path):
    """On NFS it could not see the lock, so it must not go by the lock: not even by a lost one."""
    first, second = new_host(), new_host()
    job = first.popen("firesteel", "sort", "-", "-o", tmp_path / "1", stdin=subprocess.PIPE)
    [staging] = wait_until(lambda: list(tmp_path.glob(".firesteel-staging-*")), "the staging")
    first.kill()
    job.communicate()
    second.run("firesteel", "sort", "-", "-o", tmp_path / "2")
    assert staging.exists()
    first.run("firesteel", "sort", "-", "-o", tmp_path / "3")
    assert not staging.exists()
