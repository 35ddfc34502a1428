"""Whether the service is doing its work, as `/readyz` and the page say it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tapshift.service.scheduler import JobRecord
from tapshift.store.database import Database

# Fewer would take the service out of a load balancer for one killed worker.
_FAILURES_IN_A_ROW = 3
# Without these, a disruption goes unnoticed. The loss of any other is no reason to turn taps away.
_VITAL_JOBS = ("detection", "delivery")


@dataclass(frozen=True)
class Health:
    """Anybody may read what this says, so a job's own error stays in the log."""

    database: Database
    source_problem: Callable[[], str | None]
    jobs: Mapping[str, JobRecord]

    def faults(self) -> list[str]:
        """Why taps are not being counted, or nobody would hear of a disruption."""
        stopped = [
            f"{name} has stopped, since every run of it fails: the log has the cause"
            for name in self._failing()
            if name in _VITAL_JOBS
        ]
        return list(filter(None, [self.database.problem or self.source_problem(), *stopped]))

    def warnings(self) -> list[str]:
        return [
            f"the {name} job has stopped, since every run of it fails: the log has the cause"
            for name in self._failing()
            if name not in _VITAL_JOBS
        ]

    def _failing(self) -> list[str]:
        jobs = self.jobs.items()
        return [name for name, job in jobs if job.failures_in_a_row >= _FAILURES_IN_A_ROW]
