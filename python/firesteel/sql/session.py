"""`SparkSession`, as the way to a `SparkContext` and to frames."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

from firesteel.conf import SparkConf
from firesteel.context import SparkContext
from firesteel.errors import NeedsJvmAttribute, NeedsJvmError, PySparkRuntimeError
from firesteel.sql.dataframe import DataFrame
from firesteel.sql.types import DataType

if TYPE_CHECKING:
    from firesteel.sql.readwriter import DataFrameReader

Schema = DataType | str | Sequence[str] | None

_UNSET: Any = object()


class _WithoutSql:
    def __getattr__(self, name: str) -> NoReturn:
        raise NeedsJvmAttribute(f"{type(self).__name__}.{name}")


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class RuntimeConfig:
    def __init__(self, settings: Mapping[str, str]) -> None:
        self._settings = dict(settings)

    def get(self, key: str, default: str | None = _UNSET) -> str | None:
        if default is _UNSET:
            return {"spark.sql.shuffle.partitions": "200", **self._settings}[key]
        return self._settings.get(key, default)

    def set(self, key: str, value: object) -> None:
        self._settings[key] = _text(value)

    def unset(self, key: str) -> None:
        self._settings.pop(key, None)


class Builder:
    """Gathers settings for `getOrCreate`."""

    def __init__(self) -> None:
        self._settings: dict[str, str] = {}

    def config(
        self,
        key: str | None = None,
        value: object = None,
        conf: SparkConf | None = None,
        *,
        map: Mapping[str, object] | None = None,
    ) -> Builder:
        given = {
            **dict(conf.getAll() if conf else ()),
            **(map or {}),
            **({key: value} if key else {}),
        }
        self._settings.update((name, _text(setting)) for name, setting in given.items())
        return self

    def master(self, master: str) -> Builder:
        return self.config("spark.master", master)

    def appName(self, name: str) -> Builder:
        return self.config("spark.app.name", name)

    def enableHiveSupport(self) -> Builder:
        return self

    def remote(self, url: str) -> NoReturn:
        raise NeedsJvmError("Spark Connect")

    def getOrCreate(self) -> SparkSession:
        """The running session, or a new one."""
        with SparkContext._lock:
            conf = SparkConf().setAll(self._settings.items())
            session = SparkSession.getActiveSession() or SparkSession(
                SparkContext.getOrCreate(conf)
            )
        session.conf._settings.update(self._settings)
        return session


class _FreshBuilder:
    def __get__(self, instance: object, owner: type) -> Builder:
        return Builder()


class SparkSession(_WithoutSql):
    Builder = Builder
    builder = _FreshBuilder()
    _latest: ClassVar[SparkSession | None] = None

    def __init__(self, sparkContext: SparkContext) -> None:
        self.sparkContext = self._sc = sparkContext
        self.version = sparkContext.version
        self.conf = RuntimeConfig(dict(sparkContext.getConf().getAll()))
        SparkSession._latest = self
        SparkContext._has_had_session = True

    @classmethod
    def getActiveSession(cls) -> SparkSession | None:
        latest = SparkSession._latest
        return latest if latest and latest._sc is SparkContext._active_spark_context else None

    @classmethod
    def active(cls) -> SparkSession:
        if session := cls.getActiveSession():
            return session
        raise PySparkRuntimeError("no SparkSession is running")

    @property
    def read(self) -> DataFrameReader:
        from firesteel.sql.readwriter import DataFrameReader

        return DataFrameReader(self)

    def createDataFrame(
        self,
        data: Any,
        schema: Schema = None,
        samplingRatio: float | None = None,
        verifySchema: bool = True,
    ) -> DataFrame:
        """A frame of an RDD, a list, a pandas frame, or any table that offers an Arrow stream.

        `schema` is a type, a DDL string, or names for columns whose types are to be inferred.
        """
        from firesteel.sql._create import frame

        return frame(self, data, schema, samplingRatio, verifySchema)

    def stop(self) -> None:
        self.sparkContext.stop()

    def __enter__(self) -> SparkSession:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


class SQLContext(_WithoutSql):
    def __init__(
        self, sparkContext: SparkContext, sparkSession: SparkSession | None = None
    ) -> None:
        self.sparkSession = (
            sparkSession or SparkSession.getActiveSession() or SparkSession(sparkContext)
        )
        self.createDataFrame = self.sparkSession.createDataFrame

    @property
    def read(self) -> DataFrameReader:
        return self.sparkSession.read

    @classmethod
    def getOrCreate(cls, sc: SparkContext) -> SQLContext:
        return cls(sc)
