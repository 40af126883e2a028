"""Exceptions, under the names that PySpark programs catch."""

from functools import cache
from typing import Any, NoReturn

# Lets `pyspark.errors.exceptions` be imported as if this were a package.
__path__: list[str] = []


class Py4JError(Exception):
    """The base of the engine's errors. No Java is involved."""


class Py4JJavaError(Py4JError):
    """A job failed. The message starts with the task's own traceback, if it has one."""

    @property
    def java_exception(self) -> "Py4JJavaError":
        return self

    def getMessage(self) -> str:
        return str(self)

    toString = getMessage


class PySparkException(Exception):
    """The base of the errors for a wrong use of the API."""


class PythonException(Py4JJavaError, PySparkException):
    """A task raised an exception. It has this name once there is a `SparkSession`."""


class PySparkRuntimeError(PySparkException, RuntimeError):
    """Something was used at a time or in a place where it cannot be."""


class PySparkValueError(PySparkException, ValueError):
    """An argument has a wrong value."""


class PySparkTypeError(PySparkException, TypeError):
    """An argument has a wrong type."""


class PySparkKeyError(PySparkException, KeyError):
    """A row or a schema has no field of some name."""


class AnalysisException(PySparkException):
    """A frame was asked for a column or a path that cannot be had."""


class ParseException(AnalysisException):
    """The text of a schema is malformed."""


class NeedsJvmError(PySparkException, NotImplementedError):
    """The program used a part of Spark that Firesteel does not have."""

    def __init__(self, feature: str) -> None:
        super().__init__(feature)

    def __str__(self) -> str:
        return (
            f"{self.args[0]} needs Spark SQL or the JVM, and Firesteel runs only the RDD API. "
            "Use RDD operations, or hand a frame, such as df = rdd.toDF(), to Polars with "
            '`polars.DataFrame(df)` or to DuckDB with `duckdb.sql("SELECT * FROM df")`.'
        )


class NeedsJvmAttribute(NeedsJvmError, AttributeError):
    """The same for an attribute, so that `hasattr` and notebooks can probe for one."""


class _Refusing(type):
    def __call__(cls, *args: Any, **kwargs: Any) -> NoReturn:
        raise NeedsJvmError(cls.__qualname__)

    def __getattr__(cls, name: str) -> NoReturn:
        raise NeedsJvmAttribute(f"{cls.__qualname__}.{name}")


def placeholder(module: str, name: str) -> Any:
    """What importing `name` gives if it needs the JVM. It fails when it is used."""
    if name.startswith("_"):
        raise AttributeError(name)
    return _Refusing(name, (), {"__qualname__": f"{module}.{name}"})


@cache
def __getattr__(name: str) -> type[Exception]:
    """Any other exception of PySpark or Py4J can be imported and caught. Nothing raises it."""
    if not name.endswith(("Error", "Exception")):
        raise AttributeError(name)
    return type(name, (Py4JError if name.startswith("Py4J") else PySparkException,), {})
