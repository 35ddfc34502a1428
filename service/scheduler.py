"""Runs each job on its own beat, and keeps its record."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from tapshift.clock import Clock
from tapshift.errors import TapshiftError
from tapshift.service.allocator import release_freed_memory
from tapshift.service.jobs import Closable, Job

log = logging.getLogger(__name__)

_RELEASE_SECONDS = 5  # More often would have busy jobs fetch the same pages again and again.


@dataclass
class JobRecord:
    """Runs that found nothing to do count only towards `last_success`."""

    runs: int = 0
    failures: int = 0
    seconds: float = 0
    last_seconds: float = 0
    last_success: datetime | None = None
    failures_in_a_row: int = 0
    running_since: float | None = None  # By `time.perf_counter`, which no change of clock moves.

    @property
    def running_seconds(self) -> float:
        """How long the run under way has taken, if there is one."""
        since = self.running_since
        return 0 if since is None else time.perf_counter() - since


class Scheduler:
    def __init__(self, jobs: Sequence[Job], clock: Clock) -> None:
        self.records = {job.name: JobRecord() for job in jobs}
        self._jobs = jobs
        self._clock = clock
        self._stopping = False
        self._scheduler = BackgroundScheduler(
            executors={"default": ThreadPoolExecutor(len(jobs) + 1)},
            job_defaults={"coalesce": True, "max_instances": 1, "misfire_grace_time": None},
            timezone=UTC,
        )

    def start(self) -> None:
        # A run that outlasts its beat is expected, and APScheduler would warn of each.
        logging.getLogger("apscheduler").setLevel(logging.ERROR)
        for job in self._jobs:
            self._scheduler.add_job(
                self.run,
                "interval",
                args=[job],
                seconds=job.every_seconds,
                next_run_time=datetime.now(UTC),
            )
        self._scheduler.add_job(release_freed_memory, "interval", seconds=_RELEASE_SECONDS)
        self._scheduler.start()

    def pause(self) -> None:
        """Start no more runs. Those under way may now be cut short without complaint."""
        self._scheduler.pause()
        self._stopping = True

    def stop(self) -> None:
        self._scheduler.shutdown()
        for job in self._jobs:
            if isinstance(job, Closable):
                job.close()

    def run(self, job: Job) -> None:
        record, started = self.records[job.name], time.perf_counter()
        record.running_since = started
        try:
            worked = job.run()
            record.last_success, record.failures_in_a_row = self._clock.now(), 0
        except BaseException as error:  # A panic in polars is no `Exception`.
            if self._stopping:
                return
            worked = True
            record.failures += 1
            record.failures_in_a_row += 1
            expected = isinstance(error, TapshiftError)
            log.error("the %s job failed: %s", job.name, error, exc_info=not expected)
        finally:
            record.running_since = None
        if worked:
            record.runs += 1
            record.last_seconds = time.perf_counter() - started
            record.seconds += record.last_seconds
