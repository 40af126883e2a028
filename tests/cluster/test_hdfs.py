"""What is particular to HDFS: blocks, several DataNodes, and Hadoop's settings."""

import pytest
from doors import defines, failure, firesteel, rust_tests, submit
from hosts import BRIDGE_ADDRESS
from servers import as_xml

BLOCK = ("x" * 1023 + "\n") * 1024


@pytest.mark.smoke
def test_splits_follow_blocks_to_their_hosts_and_outlive_a_data_node(new_host, new_hdfs, tmp_path):
    hosts = [new_host() for _ in range(3)]
    hdfs = new_hdfs(hosts)
    for host in hosts:
        hdfs.shell("-appendToFile", "-", "/blocks", machine=host, input=BLOCK)
    places = [f"{host.address} {host.name}" for host in hosts]
    rust_tests("follow_blocks", TEST_BLOCKS="\n".join([f"{hdfs.url}/blocks", *places]))
    program = "print(sc.textFile(arguments[0], 1).getNumPartitions())"
    assert submit(tmp_path, program, f"{hdfs.url}/blocks") == "3\n"

    firesteel(
        "grep", "", f"{hdfs.url}/blocks", "-o", f"{hdfs.url}/twice", "-D", "dfs.replication=2"
    )
    hosts[1].kill()
    assert firesteel("grep", "", f"{hdfs.url}/twice").stdout == 3 * BLOCK
    assert f"{hdfs.url}/blocks" in failure("grep", "", f"{hdfs.url}/blocks")

    # The NameNode still offers the dead one to writers.
    firesteel("teragen", "1000", f"{hdfs.url}/rows", "-D", "mapreduce.job.maps=10")
    assert hdfs.shell("-count", "/rows").split()[1:3] == ["11", "100000"]
    hdfs.stop()


@pytest.mark.smoke
def test_plain_paths_are_on_the_default_file_system(hdfs, tmp_path):
    (tmp_path / "local").write_text("b\na\n")
    job = ["streaming", "-fs", hdfs.url, "-mapper", "cat", "-input", f"file:{tmp_path}/local"]
    firesteel(*job, "-output", "relative", cwd=tmp_path, env={"HADOOP_USER_NAME": "root"})
    for path in ["/user/root/relative", "hdfs:///user/root/relative", "rel*"]:
        assert firesteel("sort", path, "-D", f"fs.defaultFS={hdfs.url}").stdout == "a\t\nb\t\n"


@pytest.mark.smoke
def test_a_name_service_in_the_configuration_folder(hdfs, tmp_path):
    settings = {
        "fs.defaultFS": "hdfs://service",
        "dfs.ha.namenodes.service": "down,up",
        "dfs.namenode.rpc-address.service.down": f"{BRIDGE_ADDRESS}:1",
        "dfs.namenode.rpc-address.service.up": hdfs.url.removeprefix("hdfs://"),
    }
    (tmp_path / "core-site.xml").write_text(as_xml(settings))
    env = {"HADOOP_CONF_DIR": str(tmp_path)}
    firesteel("sort", "-", "-o", "hdfs:///by-service", input="b\na\n", env=env)
    assert firesteel("sort", "hdfs://service/by-service", env=env).stdout == "a\nb\n"


def test_errors_are_one_line(hdfs):
    assert "Connection refused" in failure("sort", f"hdfs://{BRIDGE_ADDRESS}:1/a")
    assert "names no NameNode" in failure("sort", "hdfs:///a")
    stranger = {"HADOOP_USER_NAME": "stranger"}
    assert "Permission denied" in failure("sort", "-", "-o", f"{hdfs.url}/denied", env=stranger)
    small = defines({"dfs.blocksize": 512})
    assert "block size" in failure("sort", "-", "-o", f"{hdfs.url}/small", *small, input="a\n")
