"""Whether the service is doing its work, as `/readyz` and the page say it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta

from tapshift.service.scheduler import JobRecord
from tapshift.store.database import Database

# Fewer would take the service out of a load balancer for one killed worker.
_FAILURES_IN_A_ROW = 3
# Without these, a disruption goes unnoticed. The loss of any other is no reason to turn taps away.
_VITAL_JOBS = ("detection", "delivery")
# As in the rule TapshiftJobStalled. Less would take catching up, or a first fit, for a hang.
_LONGEST_VITAL_RUN, _LONGEST_RUN = timedelta(minutes=10), timedelta(hours=3)


@dataclass(frozen=True)
class Health:
    """Anybody may read what this says, so a job's own error stays in the log."""

    database: Database
    source_problem: Callable[[], str | None]
    jobs: Mapping[str, JobRecord]

    def faults(self) -> list[str]:
        """Why taps are not being counted, or nobody would hear of a disruption."""
        stopped = [
            f"{name} has stopped, since {cause}"
            for name, job in self.jobs.items()
            if name in _VITAL_JOBS and (cause := _why_stopped(job, _LONGEST_VITAL_RUN))
        ]
        return list(filter(None, [self.database.problem or self.source_problem(), *stopped]))

    def warnings(self) -> list[str]:
        return [
            f"the {name} job has stopped, since {cause}"
            for name, job in self.jobs.items()
            if name not in _VITAL_JOBS and (cause := _why_stopped(job, _LONGEST_RUN))
        ]


def _why_stopped(job: JobRecord, patience: timedelta) -> str | None:
    if job.running_seconds > patience.total_seconds():
        minutes = int(job.running_seconds // 60)
        return (
            f"one run has taken {minutes} minutes: unless a load holds it up, restart the service"
        )
    if job.failures_in_a_row >= _FAILURES_IN_A_ROW:
        return "every run of it fails: the log has the cause"
    return None
