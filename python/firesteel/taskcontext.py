"""What a task can find out about itself."""

from types import SimpleNamespace
from typing import Any, ClassVar, NamedTuple

from firesteel import _native
from firesteel.errors import NeedsJvmError, PySparkRuntimeError


class TaskContext:
    """The running task. Get it with `TaskContext.get()`."""

    _current: ClassVar["TaskContext | None"] = None
    _task: _native.RunningTask
    _properties: dict[str, str]

    def __init__(self, **kwargs: Any) -> None:
        vars(self).update(kwargs)

    def __getstate__(self) -> dict[str, Any]:
        """A copy, which a task may return, keeps the numbers and lets go of the task."""
        names = ("partition", "stage", "attempt_id", "attempt_number")
        numbers = SimpleNamespace(**{name: getattr(self._task, name) for name in names})
        return {**vars(self), "_task": numbers}

    @classmethod
    def get(cls) -> "TaskContext | None":
        """The running task, or None on the driver."""
        return TaskContext._current

    @classmethod
    def from_json(cls, json: object) -> "TaskContext":
        raise NeedsJvmError("TaskContext.from_json")

    def partitionId(self) -> int:
        return self._task.partition

    def stageId(self) -> int:
        return self._task.stage

    def attemptNumber(self) -> int:
        """How many attempts at this task came before this one."""
        return self._task.attempt_number

    def taskAttemptId(self) -> int:
        """A number that no other attempt of this context has."""
        return self._task.attempt_id

    def getLocalProperty(self, key: str) -> str | None:
        """What `SparkContext.setLocalProperty` had set on the thread that started the job."""
        return self._properties.get(key)

    def cpus(self) -> int:
        return 1

    def cpuAmount(self) -> float:
        return 1.0

    def resources(self) -> dict[str, Any]:
        return {}


class BarrierTaskInfo(NamedTuple):
    address: str


class BarrierTaskContext(TaskContext):
    """A task of a barrier stage, all of whose tasks run at once."""

    _size: int

    @classmethod
    def get(cls) -> "BarrierTaskContext":
        if not isinstance(TaskContext._current, BarrierTaskContext):
            raise PySparkRuntimeError("this is not a task of a barrier stage")
        return TaskContext._current

    def barrier(self) -> None:
        """Waits until every task of the stage has called this as often."""
        self._task.barrier(None)

    def allGather(self, message: str = "") -> list[str]:
        """Waits as `barrier` does, and gives every task's message, by partition."""
        return self._task.barrier(message)

    def getTaskInfos(self) -> list[BarrierTaskInfo]:
        return [BarrierTaskInfo("localhost:0")] * self._size
