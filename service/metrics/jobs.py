"""How the repeating jobs are doing."""

from collections.abc import Iterator, Mapping

from prometheus_client.core import Metric, SummaryMetricFamily

from tapshift.service.metrics.families import PREFIX, counter, gauge, seconds_since_epoch
from tapshift.service.scheduler import JobRecord


def job_metrics(jobs: Mapping[str, JobRecord]) -> Iterator[Metric]:
    # The label is `task` because Prometheus keeps `job` for the name of what it scrapes.
    durations = SummaryMetricFamily(
        f"{PREFIX}job_duration_seconds",
        "Runs that had work to do, and their time.",
        labels=["task"],
    )
    for name, job in jobs.items():
        durations.add_metric([name], job.runs, job.seconds)
    yield durations
    yield counter(
        "job_failures_total",
        "Runs of a job that ended in an error.",
        {name: job.failures for name, job in jobs.items()},
        "task",
    )
    yield gauge(
        "job_last_duration_seconds",
        "How long a job's last run took.",
        {name: job.last_seconds for name, job in jobs.items()},
        "task",
    )
    yield gauge(
        "job_last_success_timestamp_seconds",
        "When a job last ran without an error; 0 if it has not since the service started.",
        {name: seconds_since_epoch(job.last_success) for name, job in jobs.items()},
        "task",
    )
