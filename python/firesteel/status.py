"""What has become of recent jobs."""

from typing import NamedTuple

from firesteel import _native


class SparkJobInfo(NamedTuple):
    jobId: int
    stageIds: list[int]
    status: str


class SparkStageInfo(NamedTuple):
    stageId: int
    currentAttemptId: int
    name: str
    numTasks: int
    numActiveTasks: int
    numCompletedTasks: int
    numFailedTasks: int


class SparkExecutorInfo(NamedTuple):
    host: str
    port: int
    cacheSize: int | None
    numRunningTasks: int


_STATUS = {None: "RUNNING", True: "SUCCEEDED", False: "FAILED"}


class StatusTracker:
    """Reports on the running jobs and the last 1,000. A job's stages appear as they start."""

    def __init__(self, jtracker: _native.Context) -> None:
        self._history = jtracker.history

    def getJobIdsForGroup(self, jobGroup: str | None = None) -> list[int]:
        return [id for id, group, _, _ in reversed(self._history()[0]) if group == jobGroup]

    def getActiveJobsIds(self) -> list[int]:
        return [id for id, _, _, succeeded in self._history()[0] if succeeded is None]

    def getActiveStageIds(self) -> list[int]:
        return [id for id, _, _, ended in self._history()[1] if not ended]

    def getJobInfo(self, jobId: int) -> SparkJobInfo | None:
        for id, _, stages, succeeded in self._history()[0]:
            if id == jobId:
                return SparkJobInfo(id, stages, _STATUS[succeeded])
        return None

    def getStageInfo(self, stageId: int) -> SparkStageInfo | None:
        for id, name, counts, _ in self._history()[1]:
            if id == stageId:
                return SparkStageInfo(id, 0, name, *counts)
        return None

    def getExecutorInfos(self) -> list[SparkExecutorInfo]:
        """One entry, for this machine. It has no port, and its cache is not measured."""
        running = sum(counts[1] for _, _, counts, _ in self._history()[1])
        return [SparkExecutorInfo("localhost", 0, None, running)]
