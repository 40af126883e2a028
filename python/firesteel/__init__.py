"""PySpark's RDD API, without a JVM.

Import `SparkContext` from here, or call `install_as_pyspark()` and keep your imports as they are.
"""

from firesteel._alias import install_as_pyspark, top_level_member
from firesteel._version import SPARK_VERSION as __version__
from firesteel.accumulators import Accumulator, AccumulatorParam
from firesteel.broadcast import Broadcast
from firesteel.conf import SparkConf
from firesteel.context import SparkContext
from firesteel.files import SparkFiles
from firesteel.rdd import RDD, RDDBarrier
from firesteel.serializers import CPickleSerializer, MarshalSerializer, PickleSerializer
from firesteel.sql import HiveContext, Row, SQLContext
from firesteel.status import SparkExecutorInfo, SparkJobInfo, SparkStageInfo, StatusTracker
from firesteel.storagelevel import StorageLevel
from firesteel.taskcontext import BarrierTaskContext, BarrierTaskInfo, TaskContext
from firesteel.util import InheritableThread, inheritable_thread_target

__all__ = [
    "RDD",
    "Accumulator",
    "AccumulatorParam",
    "BarrierTaskContext",
    "BarrierTaskInfo",
    "Broadcast",
    "CPickleSerializer",
    "HiveContext",
    "InheritableThread",
    "MarshalSerializer",
    "PickleSerializer",
    "RDDBarrier",
    "Row",
    "SQLContext",
    "SparkConf",
    "SparkContext",
    "SparkExecutorInfo",
    "SparkFiles",
    "SparkJobInfo",
    "SparkStageInfo",
    "StatusTracker",
    "StorageLevel",
    "TaskContext",
    "__version__",
    "inheritable_thread_target",
    "install_as_pyspark",
]

__getattr__ = top_level_member
