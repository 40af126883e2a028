"""The entry point."""

from __future__ import annotations

import atexit
import importlib
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any, ClassVar, NoReturn, TypeVar

from firesteel import (
    _hadoop,
    _jobs,
    _monitoring,
    _native,
    _scratch,
    _sources,
    _worker,
    accumulators,
    files,
    util,
)
from firesteel import conf as settings
from firesteel._version import SPARK_VERSION
from firesteel.accumulators import Accumulator, AccumulatorParam
from firesteel.broadcast import Broadcast
from firesteel.conf import SparkConf
from firesteel.errors import NeedsJvmAttribute, PySparkRuntimeError
from firesteel.serializers import CloudPickleSerializer, Serializer
from firesteel.status import StatusTracker
from firesteel.taskcontext import TaskContext

T = TypeVar("T")

_ON_DRIVER_ONLY = "a SparkContext can only be used on the driver, and not in a task's function"


class SparkContext:
    """Makes RDDs and runs their jobs, in a worker process for each core."""

    PACKAGE_EXTENSIONS = (".zip", ".egg", ".jar")
    _active_spark_context: ClassVar[SparkContext | None] = None
    _has_had_session: ClassVar[bool] = False
    _lock = threading.RLock()

    def __init__(
        self,
        master: str | None = None,
        appName: str | None = None,
        sparkHome: str | None = None,
        pyFiles: list[str] | None = None,
        environment: dict[str, Any] | None = None,
        batchSize: int = 0,
        serializer: Serializer | None = None,
        conf: SparkConf | None = None,
        gateway: object = None,
        jsc: object = None,
        profiler_cls: object = None,
        udf_profiler_cls: object = None,
        memory_profiler_cls: object = None,
    ) -> None:
        if TaskContext.get() is not None:
            raise PySparkRuntimeError(_ON_DRIVER_ONLY)
        conf = self._conf = SparkConf().setAll(conf.getAll() if conf else ())
        given = {"spark.master": master, "spark.app.name": appName, "spark.home": sparkHome}
        conf.setAll((key, value) for key, value in given.items() if value)
        conf.setExecutorEnv(pairs=(environment or {}).items())
        self.master = conf.setIfMissing("spark.master", "local[*]").get("spark.master", "")
        self.appName = conf.setIfMissing("spark.app.name", "pyspark-shell").get(
            "spark.app.name", ""
        )
        self.sparkHome = conf.get("spark.home")
        self.environment = settings.prefixed(conf, "spark.executorEnv.")
        self.serializer = serializer or CloudPickleSerializer()
        self.pythonExec = sys.executable
        self.pythonVer = f"{sys.version_info.major}.{sys.version_info.minor}"
        self.profiler_collector = None
        self._start_time = time.time_ns() // 1_000_000
        conf.set("spark.app.id", self.applicationId).set("spark.app.startTime", self._start_time)
        conf.set("spark.executor.id", "driver").setIfMissing("spark.driver.host", "localhost")
        conf.setIfMissing("spark.submit.deployMode", "client")
        self._batch_size = batchSize
        self._pools = _jobs.fair_pools(conf)
        self._added: list[tuple[str, bool]] = []
        self._checkpoint_dir: str | None = None
        self._start()
        self._hadoop = _hadoop.Configuration(self._engine, settings.prefixed(conf, "spark.hadoop."))
        try:
            for path in [*settings.listed(conf, "spark.submit.pyFiles"), *(pyFiles or ())]:
                self.addPyFile(path)
            for path in settings.listed(conf, "spark.files"):
                self.addFile(path)
            for path in settings.listed(conf, "spark.archives"):
                self.addArchive(path)
        except BaseException:
            self.stop()
            raise

    def _start(self) -> None:
        def size(key: str, unit: str) -> int | None:
            text = self._conf.get(key)
            return None if text is None else _native.parse_size(text + unit * text.isdigit())

        engine_settings = {
            "master": self.master,
            "most_cores": int(self._conf.get("spark.cores.max") or 0) or None,
            "memory": size("spark.firesteel.memory", "m"),
            "worker_memory": size("spark.python.worker.memory", "m"),
            "max_record": size("spark.firesteel.maxRecord", ""),
            "tmp_dir": next(iter(settings.listed(self._conf, "spark.local.dir")), None),
            "monitoring": _monitoring.settings(self._conf),
            "speculation": self._conf.get("spark.speculation", "").lower() == "true",
        }
        with self._lock:
            if running := SparkContext._active_spark_context:
                raise ValueError(f"Cannot run multiple SparkContexts at once: stop {running} first")
            self._engine = _native.Context(engine_settings, _worker.template(self.environment))
            self._pid = os.getpid()
            self._scratch = self._engine.shared_folder()
            _scratch.use(self._scratch)
            added = Path(files.SparkFiles.getRootDirectory())
            added.mkdir()
            sys.path.insert(1, str(added))
            SparkContext._active_spark_context = self
            atexit.register(self.stop)

    @classmethod
    def getOrCreate(cls, conf: SparkConf | None = None) -> SparkContext:
        """The running context, or a new one."""
        with cls._lock:
            return SparkContext._active_spark_context or cls(conf=conf)

    def stop(self) -> None:
        """Cancels all jobs, ends the workers and deletes the scratch files."""
        with self._lock:
            # A forked copy of the driver has none of the engine's threads.
            if SparkContext._active_spark_context is self and self._pid == os.getpid():
                SparkContext._active_spark_context = None
                atexit.unregister(self.stop)
                util.local.properties.clear()
                sys.path[:] = [p for p in sys.path if not str(p).startswith(str(self._scratch))]
                self._engine.stop()

    def __enter__(self) -> SparkContext:
        return self

    def __exit__(self, type: object, value: object, trace: object) -> None:
        self.stop()

    def __getnewargs__(self) -> NoReturn:
        raise PySparkRuntimeError(_ON_DRIVER_ONLY)

    def __repr__(self) -> str:
        return f"<SparkContext master={self.master} appName={self.appName}>"

    @property
    def _jvm(self) -> NoReturn:
        raise NeedsJvmAttribute("SparkContext._jvm")

    _gateway = _jvm

    @property
    def _jsc(self) -> _hadoop.JavaContext | None:
        """None after `stop`, which is how programs find out about that."""
        is_running = SparkContext._active_spark_context is self
        return _hadoop.JavaContext(self._hadoop) if is_running else None

    parallelize = _sources.parallelize
    range = _sources.range_
    emptyRDD = _sources.emptyRDD
    union = _sources.union
    textFile = _sources.textFile
    wholeTextFiles = _sources.wholeTextFiles
    binaryFiles = _sources.binaryFiles
    binaryRecords = _sources.binaryRecords
    sequenceFile = _sources.sequenceFile
    pickleFile = _sources.pickleFile
    hadoopFile = newAPIHadoopFile = _sources.hadoopFile
    hadoopRDD = newAPIHadoopRDD = _sources.hadoopRDD

    runJob = _jobs.runJob
    setLocalProperty = _jobs.setLocalProperty
    getLocalProperty = _jobs.getLocalProperty
    setJobGroup = _jobs.setJobGroup
    setJobDescription = _jobs.setJobDescription
    setInterruptOnCancel = _jobs.setInterruptOnCancel
    addJobTag = _jobs.addJobTag
    removeJobTag = _jobs.removeJobTag
    clearJobTags = _jobs.clearJobTags
    getJobTags = _jobs.getJobTags
    cancelJobGroup = _jobs.cancelJobGroup
    cancelJobsWithTag = _jobs.cancelJobsWithTag
    cancelAllJobs = _jobs.cancelAllJobs

    addListener = _monitoring.addListener
    flushEvents = _monitoring.flushEvents
    findings = _monitoring.findings

    def statusTracker(self) -> StatusTracker:
        return StatusTracker(self._engine)

    def broadcast(self, value: T) -> Broadcast[T]:
        """Shares `value`, as it is now, with all tasks."""
        return Broadcast(self, value)

    def accumulator(
        self, value: T, accum_param: AccumulatorParam[T] | None = None
    ) -> Accumulator[T]:
        """A total that starts at `value`. Anything but a number needs `accum_param`."""
        return accumulators.create(value, accum_param)

    def addFile(self, path: str, recursive: bool = False) -> None:
        """Makes a copy of a file, or of a folder, for `SparkFiles.get`."""
        files.add(self._engine.fetch(path).absolute(), recursive)
        self._added.append((files.url(path), False))
        importlib.invalidate_caches()

    def addPyFile(self, path: str) -> None:
        """Lets the driver and the tasks import from a `.py`, `.zip` or `.egg` file."""
        self.addFile(path)
        copy = Path(files.SparkFiles.get(Path(files.url(path)).name))
        if copy.suffix.lower() in self.PACKAGE_EXTENSIONS:
            sys.path.insert(1, str(copy))

    def addArchive(self, path: str) -> None:
        """Unpacks an archive for `SparkFiles.get`, under its own name or the one after a `#`."""
        location, _, name = os.fspath(path).partition("#")
        files.unpack(self._engine.fetch(location), name or location)
        self._added.append((files.url(location), True))

    @property
    def listFiles(self) -> list[str]:
        return [url for url, is_archive in self._added if not is_archive]

    @property
    def listArchives(self) -> list[str]:
        return [url for url, is_archive in self._added if is_archive]

    def setCheckpointDir(self, dirName: str) -> None:
        """Says where `RDD.checkpoint` writes: in a new folder inside `dirName`."""
        own, remote = os.urandom(16).hex(), self._engine.remote_url(dirName)
        if not remote:
            (files.local(dirName) / own).mkdir(parents=True)
        self._checkpoint_dir = f"{(remote or files.url(dirName)).rstrip('/')}/{own}"

    def getCheckpointDir(self) -> str | None:
        return self._checkpoint_dir

    def getConf(self) -> SparkConf:
        """A copy of the settings."""
        return SparkConf(loadDefaults=False).setAll(self._conf.getAll())

    @classmethod
    def setSystemProperty(cls, key: str, value: str) -> None:
        """Sets a default for every later `SparkConf`."""
        settings.system_properties[key] = value

    @classmethod
    def getSystemProperty(cls, key: str) -> str | None:
        return settings.system_properties.get(key)

    @property
    def defaultParallelism(self) -> int:
        return int(self._conf.get("spark.default.parallelism") or self._engine.slots)

    @property
    def defaultMinPartitions(self) -> int:
        return min(self.defaultParallelism, 2)

    @property
    def version(self) -> str:
        """The version of PySpark whose API this is."""
        return SPARK_VERSION

    @property
    def applicationId(self) -> str:
        return f"local-{self._start_time}"

    @property
    def startTime(self) -> int:
        """In milliseconds since 1970."""
        return self._start_time

    @property
    def uiWebUrl(self) -> str | None:
        """The address of the web page, if `spark.ui.enabled` asked for one."""
        return self._engine.ui_url()

    @property
    def resources(self) -> dict[str, Any]:
        return {}

    def sparkUser(self) -> str:
        import getpass

        return os.environ.get("SPARK_USER") or getpass.getuser()

    def setLogLevel(self, logLevel: str) -> None:
        """Has no effect, since nothing is logged."""

    def show_profiles(self) -> NoReturn:
        raise PySparkRuntimeError("Firesteel has no profiler: run py-spy with --subprocesses")

    def dump_profiles(self, path: str) -> NoReturn:
        self.show_profiles()
