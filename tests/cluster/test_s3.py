"""What is particular to S3: its settings, its faults, and a commit without renames."""

import collections
import json
import signal
import ssl
import subprocess
import threading

import pytest
from doors import defines, failure, firesteel, submit
from hosts import BRIDGE_ADDRESS, Machine, wait_until
from proxy import Handler, proxy, serving


@pytest.fixture
def env(minio):
    return minio.environment


def copy(bucket, endpoint, **properties):
    """A job that writes a part for each input."""
    options = defines({"fs.s3a.endpoint": endpoint, **properties})
    places = ["-input", f"{bucket.url}/in", "-output", f"{bucket.url}/out"]
    return ["streaming", *options, *places, "-mapper", "cat", "-reducer", "NONE", "--quiet"]


def three_inputs(bucket):
    for name in "abc":
        bucket.write(f"in/{name}", f"{name}\t1\n")
    return ["in/a", "in/b", "in/c"]


def completes(request, part=""):
    return request.command == "POST" and f"{part}?uploadId" in request.path


def test_a_listing_of_several_pages(bucket, env):
    for number in range(1100):
        bucket.write(f"in/{number:04}", f"{number:04}\n")
    for pattern, numbers in [("in", range(1100)), ("in/*9", range(9, 1100, 10))]:
        lines = firesteel("grep", "", f"s3://{bucket.name}/{pattern}", env=env).stdout.split()
        assert list(map(int, lines)) == list(numbers)


@pytest.mark.smoke
def test_objects_that_mark_folders_are_no_files(bucket, env, tmp_path):
    for key in ["in/", "in/old_$folder$", "empty/"]:
        bucket.write(key, b"")
    bucket.write("in/a", b"a")
    program = "print([sc.wholeTextFiles(path).values().collect() for path in arguments])"
    assert (
        submit(tmp_path, program, f"{bucket.url}/in", f"{bucket.url}/empty", env=env)
        == "[['a'], []]\n"
    )


@pytest.mark.smoke
def test_settings_come_from_the_bucket_the_job_the_environment_or_a_profile(
    minio, bucket, tmp_path
):
    bucket.write("a", "flint\n")
    (tmp_path / "config").write_text(f"[profile test]\nendpoint_url = {minio.endpoint}\n")
    (tmp_path / "keys").write_text(
        f"[default]\naws_access_key_id=no\n[test]\r\naws_access_key_id = {minio.key}\r\n"
        f"aws_secret_access_key={minio.secret}\r\n"
    )
    profile = {"AWS_CONFIG_FILE": "config", "AWS_SHARED_CREDENTIALS_FILE": "keys"}
    wrong = {**minio.environment, "AWS_SECRET_ACCESS_KEY": "no", "AWS_SESSION_TOKEN": "no"}
    own = {n.replace("s3a", f"s3a.bucket.{bucket.name}"): v for n, v in minio.properties.items()}
    bare = {"fs.s3a.endpoint": minio.endpoint[7:], "fs.s3a.connection.ssl.enabled": "false"}
    for properties, env in [
        ({}, {**profile, "AWS_PROFILE": "test"}),
        ({}, {**profile, **minio.environment}),
        (minio.properties | bare, wrong),
        ({"fs.s3a.access.key": "no", "fs.s3a.session.token": "no", **own}, wrong),
    ]:
        done = firesteel("sort", f"{bucket.url}/a", *defines(properties), env=env, cwd=tmp_path)
        assert done.stdout == "flint\n"


@pytest.mark.smoke
def test_a_public_object_needs_no_keys(minio, bucket):
    bucket.write("a", "flint\n")
    rule = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject"}
    rule["Resource"] = f"arn:aws:s3:::{bucket.name}/*"
    policy = json.dumps({"Version": "2012-10-17", "Statement": [rule]})
    minio.client.put_bucket_policy(Bucket=bucket.name, Policy=policy)
    provider = "org.apache.hadoop.fs.s3a.AnonymousAWSCredentialsProvider"
    properties = {"fs.s3a.endpoint": minio.endpoint, "fs.s3a.aws.credentials.provider": provider}
    assert firesteel("sort", f"{bucket.url}/a", *defines(properties)).stdout == "flint\n"


@pytest.mark.smoke
def test_without_keys_each_process_asks_for_its_own_role(minio, bucket):
    keys = {"AccessKeyId": minio.key, "SecretAccessKey": minio.secret, "Token": ""}
    asked = []

    class Instance(Handler):
        def do_PUT(self):
            self.reply(200, b"token")

        def do_GET(self):
            if not self.path.endswith("/role"):
                return self.reply(200, b"role")
            asked.append(self.path)
            self.reply(200, json.dumps({**keys, "Expiration": "2999-01-01T00:00:00Z"}).encode())

    bucket.write("a", "flint\n")
    with serving(Instance) as address:
        env = {"AWS_ENDPOINT_URL": minio.endpoint, "AWS_EC2_METADATA_SERVICE_ENDPOINT": address}
        env["AWS_EC2_METADATA_DISABLED"] = "false"
        done = firesteel("grep", "", f"{bucket.url}/a", "--master", "processes[1]", env=env)
    assert (done.stdout, len(asked)) == ("flint\n", 2)


@pytest.mark.smoke
@pytest.mark.parametrize(
    ("properties", "words"),
    [
        ({"fs.s3a.secret.key": "wrongSecret"}, "SignatureDoesNotMatch"),
        ({"fs.s3a.access.key": "nobody"}, "InvalidAccessKeyId"),
        ({"fs.s3a.access.key": "", "fs.s3a.secret.key": ""}, "there are no AWS credentials"),
        (
            {"fs.s3a.endpoint": f"http://{BRIDGE_ADDRESS}:1"},
            f"{BRIDGE_ADDRESS}:1: Connection refused",
        ),
        ({"fs.s3a.multipart.size": "much"}, "fs.s3a.multipart.size"),
        ({"fs.s3a.encryption.algorithm": "CSE-KMS"}, "fs.s3a.encryption.algorithm"),
        ({"fs.s3a.assumed.role.arn": "arn"}, "is not supported"),
    ],
)
def test_wrong_settings_are_named(minio, bucket, properties, words):
    options = defines({**minio.properties, "fs.s3a.retry.limit": 1, **properties})
    for paths in [[f"{bucket.url}/in"], ["-", "-o", f"{bucket.url}/out"]]:
        message = failure("sort", *paths, *options)
        assert words in message and paths[-1] in message and "Secret" not in message


@pytest.mark.smoke
def test_https_needs_a_certificate_that_is_trusted(minio, bucket, env, tmp_path):
    three_inputs(bucket)
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out pem"
    request += f" -subj /CN=test -addext subjectAltName=IP:{BRIDGE_ADDRESS}"
    request += " -addext basicConstraints=critical,CA:FALSE"
    Machine().run("openssl", *request.split(), cwd=tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "pem", tmp_path / "key")
    with proxy(minio.address, lambda _: None, tls) as endpoint:
        job = copy(bucket, endpoint, **{"fs.s3a.retry.limit": 0})
        assert "certificate" in failure(*job, env=env)
        firesteel(*job, env={**env, "AWS_CA_BUNDLE": str(tmp_path / "pem")})
    assert bucket.read("out/part-00000") == b"a\t1\n"


@pytest.mark.smoke
def test_no_key_reaches_the_event_log(minio, bucket, tmp_path):
    three_inputs(bucket)
    firesteel(*copy(bucket, minio.endpoint, **minio.properties), "--event-log", tmp_path / "1")
    firesteel("sort", f"{bucket.url}/in", *defines(minio.properties), "--event-log", tmp_path / "2")
    failure("sort", f"s3a://id:{minio.secret}@{bucket.name}/a", "--event-log", tmp_path / "3")
    logs = [path for path in tmp_path.rglob("*") if path.is_file()]
    text = "".join(path.read_text() for path in logs)
    assert len(logs) == 3 and f"{bucket.url}/in" in text
    assert "Secret" not in text and minio.key not in text


@pytest.mark.smoke
def test_wrong_addresses_are_named(bucket, env):
    assert "NoSuchBucket" in failure("sort", "s3a://no-such-bucket/a", env=env)
    assert "NoSuchBucket" in failure("sort", "-", "-o", "s3a://no-such-bucket/a", env=env)
    assert "root" in failure("sort", "-", "-o", bucket.url, env=env)
    assert "s3a://bucket/key" in failure("sort", "s3a:///a", env=env)
    message = failure("sort", f"s3a://key:Sec/ret@{bucket.name}/a", env=env)
    assert "credentials" in message and "Sec" not in message


@pytest.mark.parametrize(
    "fault",
    [
        500,
        "cut",
        "silence",
        "stall",
        *(pytest.param(f, marks=pytest.mark.smoke) for f in [503, "lose"]),
    ],
)
def test_every_kind_of_request_is_retried(minio, bucket, env, fault):
    data = b"".join(b"%0999d\t1\n" % number for number in range(6000))
    bucket.write("in/a", data)
    seen = collections.Counter()

    def first_of_its_kind(request):
        path, _, query = request.path.partition("?")
        names = frozenset(pair.partition("=")[0] for pair in query.split("&"))
        kind = (request.command, names, path.endswith("_COMMITTING"))
        seen[kind] += 1
        return fault if seen[kind] == 1 else None

    with proxy(minio.address, first_of_its_kind) as endpoint:
        timeout = "400ms" if fault in ("silence", "stall") else "60s"
        settings = {"fs.s3a.connection.timeout": timeout, "fs.s3a.multipart.size": "5M"}
        firesteel(*copy(bucket, endpoint, **settings), env=env)
    assert {kind[0] for kind in seen} >= {"GET", "HEAD", "PUT", "POST"}
    assert bucket.keys() == ["in/a", "out/_SUCCESS", "out/part-00000"]
    assert bucket.read("out/part-00000") == data


@pytest.mark.smoke
def test_a_lasting_error_is_reported_without_the_request(minio, bucket, env):
    inputs = three_inputs(bucket)
    with proxy(minio.address, lambda r: 503 if "partNumber" in r.path else None) as endpoint:
        message = failure(*copy(bucket, endpoint, **{"fs.s3a.retry.limit": 1}), env=env)
    assert "Spoiled: on purpose" in message and minio.key not in message
    assert (bucket.keys(), bucket.pending()) == (inputs, [])


@pytest.mark.smoke
def test_nothing_appears_before_the_commit_and_success_comes_last(minio, bucket, env):
    three_inputs(bucket)
    before = []

    def look(request):
        if request.command == "PUT" and request.path.endswith(("/_COMMITTING", "/_SUCCESS")):
            before.append((bucket.keys("out/"), sorted(bucket.pending())))

    with proxy(minio.address, look) as endpoint:
        firesteel(*copy(bucket, endpoint), env=env)
    parts = [f"out/part-0000{number}" for number in range(3)]
    assert before == [([], parts), (["out/_COMMITTING", *parts], [])]
    assert bucket.keys("out/") == ["out/_SUCCESS", *parts]


@pytest.mark.smoke
def test_a_commit_that_fails_is_taken_back(minio, bucket, env):
    inputs = three_inputs(bucket)
    with proxy(minio.address, lambda r: 403 if completes(r, "part-00001") else None) as endpoint:
        assert "part-00001" in failure(*copy(bucket, endpoint), env=env)
    assert (bucket.keys(), bucket.pending()) == (inputs, [])


@pytest.mark.smoke
def test_what_a_crash_in_mid_commit_leaves_is_refused(minio, bucket, env):
    three_inputs(bucket)
    with proxy(minio.address, lambda r: "silence" if completes(r, "00001") else None) as endpoint:
        driver = Machine().popen("firesteel", *copy(bucket, endpoint), env=env)
        wait_until(lambda: len(bucket.keys("out/part")) == 2, "two parts")
        driver.kill()
        driver.wait()
    assert bucket.keys("out/") == ["out/_COMMITTING", "out/part-00000", "out/part-00002"]
    for pattern in ["out", "out/part-*", "o*"]:
        assert "_COMMITTING" in failure("sort", f"{bucket.url}/{pattern}", env=env)
    assert "_COMMITTING" in failure(*copy(bucket, minio.endpoint), env=env)


@pytest.mark.smoke
def test_ctrl_c_aborts_the_uploads(minio, bucket, env):
    inputs, stuck = three_inputs(bucket), threading.Event()

    def stall_the_last(request):
        if "part-00002?partNumber" in request.path:
            stuck.set()
            return "silence"

    with proxy(minio.address, stall_the_last) as endpoint:
        job = [*copy(bucket, endpoint), "--threads", "1"]
        driver = Machine().popen("firesteel", *job, env=env, stdin=subprocess.DEVNULL)
        wait_until(stuck.is_set, "the last part")
        assert len(bucket.pending()) == 3
        driver.send_signal(signal.SIGINT)
        assert driver.wait() == -signal.SIGINT
    assert (bucket.keys(), bucket.pending()) == (inputs, [])


@pytest.mark.smoke
def test_the_upload_of_a_worker_that_died_is_aborted(bucket, env, tmp_path):
    program = """
        import os
        def lines(_):
            yield from ["x" * 999] * 9000
            if pyspark.TaskContext.get().attemptNumber() == 0:
                os._exit(1)
        sc.parallelize([0], 1).mapPartitions(lines).saveAsTextFile(arguments[0])
    """
    submit(tmp_path, program, f"{bucket.url}/out", env=env)
    assert (bucket.keys(), bucket.pending()) == (["out/_SUCCESS", "out/part-00000"], [])
    assert len(bucket.read("out/part-00000")) == 9_000_000


@pytest.mark.smoke
def test_splits_read_little_more_than_the_file(minio, bucket, env, tmp_path):
    bucket.write("a", (b"x" * 999 + b"\n") * 20_000)
    lengths = []

    def measure(request):
        if span := request.headers.get("Range"):
            first, last = map(int, span.removeprefix("bytes=").split("-"))
            lengths.append(last + 1 - first)

    with proxy(minio.address, measure) as endpoint:
        conf = {"fs.s3a.endpoint": endpoint}
        program = "print(sc.textFile(arguments[0], 4).count())"
        assert submit(tmp_path, program, f"{bucket.url}/a", conf=conf, env=env) == "20000\n"
    assert 20_000_000 <= sum(lengths) < 20_400_000 and len(lengths) < 20
