"""Makes `import pyspark` and `import py4j` mean this package, in this process only."""

import importlib
import sys
from collections.abc import Sequence
from functools import partial
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from firesteel.errors import placeholder

_SAME_NAME = (
    "accumulators broadcast conf context errors files rdd resultiterable serializers sql "
    "sql.column sql.dataframe sql.functions sql.readwriter sql.session sql.types statcounter "
    "status storagelevel taskcontext util"
)
_ONLY_AS_PYSPARK = (
    "cloudpickle",
    "core",
    "ml",
    "mllib",
    "pandas",
    "resource",
    "streaming",
    "version",
)
_OURS = {
    "pyspark": "firesteel",
    "pyspark.sql.context": "firesteel.sql",
    "pyspark.cloudpickle": "cloudpickle",
    "pyspark.version": "firesteel._version",
    "pyspark.errors.exceptions.base": "firesteel.errors",
    "pyspark.errors.exceptions.captured": "firesteel.errors",
    "pyspark.sql.utils": "firesteel.errors",
    "py4j.protocol": "firesteel.errors",
    **{f"pyspark.{name}": f"firesteel.{name}" for name in _SAME_NAME.split()},
    **{
        f"pyspark.core.{name}": f"firesteel.{name}"
        for name in ("broadcast", "context", "files", "rdd", "status")
    },
}
# Their modules' names show in what programs print, and in pickle files that Spark may read.
_RENAMED = (
    ("pyspark.conf", "SparkConf"),
    ("pyspark.core.rdd", "RDD"),
    ("pyspark.core.rdd", "RDDBarrier"),
    ("pyspark.sql.types", "_create_row"),
    ("py4j.protocol", "Py4JJavaError"),
)


class _Importer:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] not in ("pyspark", "py4j"):
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if name in _OURS:
            sys.modules[name] = importlib.import_module(_OURS[name])
        else:
            vars(module)["__getattr__"] = partial(_member, name)


def _member(module: str, name: str) -> object:
    inner = f"{module}.{name}"
    return importlib.import_module(inner) if inner in _OURS else placeholder(module, name)


def top_level_member(name: str) -> object:
    """What `from pyspark import name` gives, where this package has no such name of its own."""
    if is_installed() and name in _ONLY_AS_PYSPARK:
        return importlib.import_module(f"pyspark.{name}")
    if name in ("BasicProfiler", "Profiler", "keyword_only", "since"):
        return placeholder("pyspark", name)
    raise AttributeError(f"module 'firesteel' has no attribute {name!r}")


_IMPORTER = _Importer()


def is_installed() -> bool:
    return _IMPORTER in sys.meta_path


def install_as_pyspark() -> None:
    """From now on, importing `pyspark` gives Firesteel, here and in the workers.

    Parts that need the JVM can be imported, and fail when they are used.
    """
    if is_installed():
        return
    if "pyspark" in sys.modules or "py4j" in sys.modules:
        raise RuntimeError("PySpark has been imported already: call install_as_pyspark() first")
    sys.meta_path.insert(0, _IMPORTER)
    sys.path.insert(1, str(Path(__file__).with_name("_for_children")))
    for module, name in _RENAMED:
        getattr(importlib.import_module(module), name).__module__ = module
