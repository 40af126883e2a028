"""Settings."""

from collections.abc import Iterable
from typing import overload

from firesteel.errors import PySparkRuntimeError

# From `firesteel submit` and `SparkContext.setSystemProperty`.
system_properties: dict[str, str] = {}


class SparkConf:
    """Keys and values for a `SparkContext`. It starts with those of the command line."""

    def __init__(
        self, loadDefaults: bool = True, _jvm: object = None, _jconf: object = None
    ) -> None:
        defaults = system_properties.items() if loadDefaults else ()
        self._settings = {key: value for key, value in defaults if key.startswith("spark.")}

    def set(self, key: str, value: object) -> "SparkConf":
        self._settings[key] = str(value)
        return self

    def setIfMissing(self, key: str, value: object) -> "SparkConf":
        return self if self.contains(key) else self.set(key, value)

    def setAll(self, pairs: Iterable[tuple[str, object]]) -> "SparkConf":
        self._settings.update((key, str(value)) for key, value in pairs)
        return self

    def setMaster(self, value: str) -> "SparkConf":
        return self.set("spark.master", value)

    def setAppName(self, value: str) -> "SparkConf":
        return self.set("spark.app.name", value)

    def setSparkHome(self, value: str) -> "SparkConf":
        return self.set("spark.home", value)

    def setExecutorEnv(
        self,
        key: str | None = None,
        value: str | None = None,
        pairs: Iterable[tuple[str, str]] | None = None,
    ) -> "SparkConf":
        """Sets one environment variable for the workers, or several."""
        if (key is None) == (pairs is None):
            raise PySparkRuntimeError("give either a key and a value, or pairs")
        variables = [(key, value)] if pairs is None else pairs
        return self.setAll((f"spark.executorEnv.{name}", value) for name, value in variables)

    @overload
    def get(self, key: str, defaultValue: None = None) -> str | None: ...
    @overload
    def get(self, key: str, defaultValue: str) -> str: ...
    def get(self, key: str, defaultValue: str | None = None) -> str | None:
        return self._settings.get(key, defaultValue)

    def getAll(self) -> list[tuple[str, str]]:
        return list(self._settings.items())

    def contains(self, key: str) -> bool:
        return key in self._settings

    def toDebugString(self) -> str:
        return "\n".join(f"{key}={value}" for key, value in sorted(self._settings.items()))


def listed(conf: SparkConf, key: str) -> list[str]:
    """The items of a setting that is a list with commas."""
    return [item for item in conf.get(key, "").split(",") if item]


def prefixed(conf: SparkConf, prefix: str) -> dict[str, str]:
    """The settings whose keys start with `prefix`, without it."""
    return {key[len(prefix) :]: value for key, value in conf.getAll() if key.startswith(prefix)}
