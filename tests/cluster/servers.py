"""MinIO and HDFS, on the bridge's address."""

import itertools
import socket
import subprocess
from pathlib import Path

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from hosts import BRIDGE_ADDRESS, Machine, wait_until

TOOLS = Path(__file__).parents[2] / "target/cluster"


def _start(machine, log, *command, **options):
    with log.open("w") as file:
        return machine.popen(*command, stdout=file, stderr=subprocess.STDOUT, **options)


class Minio:
    """An S3 server. `client` is boto3's, so that tests check one client by another."""

    address = (BRIDGE_ADDRESS, 9000)
    endpoint = "http://{}:{}".format(*address)
    key, secret = "test-key-id", "very/Secret+value"

    def __init__(self, folder):
        self._names = itertools.count()
        self.environment = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": self.key,
            "AWS_SECRET_ACCESS_KEY": self.secret,
        }
        self.properties = {
            "fs.s3a.endpoint": self.endpoint,
            "fs.s3a.access.key": self.key,
            "fs.s3a.secret.key": self.secret,
        }
        settings = {f"MINIO_{name}": "off" for name in ["UPDATE", "BROWSER", "CALLHOME_ENABLE"]}
        settings |= {"MINIO_ROOT_USER": self.key, "MINIO_ROOT_PASSWORD": self.secret}
        command = ["server", folder / "data", "--address", "{}:{}".format(*self.address)]
        self._process = _start(
            Machine(), folder / "log", TOOLS / "minio/bin/minio", *command, env=settings
        )
        self.client = boto3.client(
            "s3",
            endpoint_url=self.endpoint,
            aws_access_key_id=self.key,
            aws_secret_access_key=self.secret,
            region_name="us-east-1",
            config=Config(retries={"total_max_attempts": 1}),
        )
        wait_until(self._answers, "MinIO")

    def _answers(self):
        try:
            return self.client.list_buckets()
        except (BotoCoreError, ClientError):
            return False

    def new_bucket(self):
        return Bucket(self.client, f"bucket-{next(self._names)}")

    def stop(self):
        self._process.kill()
        self._process.wait()


class Bucket:
    def __init__(self, client, name):
        self.client, self.name, self.url = client, name, f"s3a://{name}"
        client.create_bucket(Bucket=name)

    def write(self, key, data):
        self.client.put_object(Bucket=self.name, Key=key, Body=data)

    def read(self, key):
        return self.client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def keys(self, prefix=""):
        pages = self.client.get_paginator("list_objects_v2")
        pages = pages.paginate(Bucket=self.name, Prefix=prefix)
        return [entry["Key"] for page in pages for entry in page.get("Contents", [])]

    def pending(self):
        """The keys of the uploads that are neither completed nor aborted."""
        uploads = self.client.list_multipart_uploads(Bucket=self.name).get("Uploads", [])
        return [upload["Key"] for upload in uploads if self._has(upload)]

    def _has(self, upload):
        """MinIO lists the uploads of all buckets."""
        try:
            return self.client.list_parts(
                Bucket=self.name, Key=upload["Key"], UploadId=upload["UploadId"]
            )
        except self.client.exceptions.NoSuchUpload:
            return False


class Hdfs:
    """A NameNode on the bridge, and a DataNode there or on each of `hosts`."""

    _ports = itertools.count(8020, 10)
    block_size = 1 << 20

    def __init__(self, folder, hosts=(), replication=1):
        self._folder, port = folder, next(self._ports)
        self.url = f"hdfs://{BRIDGE_ADDRESS}:{port}"
        for name in ["hdfs", "datanode", "static"]:
            (folder / "conf/webapps" / name).mkdir(parents=True)
        (folder / "conf/log4j.properties").write_text(
            "log4j.rootLogger=INFO,all\nlog4j.appender.all=org.apache.log4j.ConsoleAppender\n"
            "log4j.appender.all.Target=System.err\n"
            "log4j.appender.all.layout=org.apache.log4j.SimpleLayout\n"
        )
        settings = {
            "fs.defaultFS": self.url,
            "hadoop.tmp.dir": "${own.folder}",
            "dfs.webhdfs.enabled": "false",
            "dfs.replication": replication,
            "dfs.blocksize": self.block_size,
            "dfs.heartbeat.interval": 1,
            "dfs.namenode.replication.considerLoad": "false",
            "dfs.namenode.http-address": f"{BRIDGE_ADDRESS}:{port + 1}",
            "dfs.datanode.address": f"${{own.address}}:{port + 2}",
            "dfs.datanode.http.address": f"${{own.address}}:{port + 3}",
            "dfs.datanode.ipc.address": f"${{own.address}}:{port + 4}",
        }
        (folder / "conf/core-site.xml").write_text(as_xml(settings))
        (folder / "conf/hdfs-site.xml").symlink_to("core-site.xml")

        bridge, machines = Machine(), hosts or [Machine()]
        name_node = self._java(bridge, "hdfs.server.namenode.NameNode")
        bridge.run(*name_node, "-format", "-force")
        log = folder / "namenode.log"
        self._processes = [_start(bridge, log, *name_node)]
        wait_until(lambda: _listens(port), "the NameNode")
        for machine in machines:
            data_node = self._java(machine, "hdfs.server.datanode.DataNode")
            self._processes.append(_start(machine, folder / f"{machine.name}.log", *data_node))
        wait_until(lambda: log.read_text().count("processReport") >= len(machines), "DataNodes")

    def _java(self, machine, main):
        opened = ["java.lang", "java.nio", "sun.nio.ch"]
        return [
            *["java", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"],
            *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in opened),
            f"-Down.folder={self._folder / machine.name}",
            f"-Down.address={machine.address}",
            *["-cp", f"{self._folder}/conf:{TOOLS}/hadoop/pyspark/jars/*"],
            f"org.apache.hadoop.{main}",
        ]

    def shell(self, *arguments, machine=None, **options):
        """What Hadoop's own `hdfs dfs` prints. A file's first replica goes to its `machine`."""
        machine = machine or Machine()
        return machine.run(*self._java(machine, "fs.FsShell"), *arguments, **options).stdout

    def stop(self):
        for process in self._processes:
            process.kill()
            process.wait()


def as_xml(settings):
    rows = (f"<name>{name}</name><value>{value}</value>" for name, value in settings.items())
    return (
        f"<configuration><property>{'</property><property>'.join(rows)}</property></configuration>"
    )


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((BRIDGE_ADDRESS, port)) == 0
