"""How the repeating jobs are doing."""

from collections.abc import Iterator, Mapping

from prometheus_client.core import Metric, SummaryMetricFamily

from tapshift.service.metrics.families import PREFIX, counter, gauge
from tapshift.service.scheduler import JobRecord


def job_metrics(jobs: Mapping[str, JobRecord]) -> Iterator[Metric]:
    durations = SummaryMetricFamily(
        f"{PREFIX}job_duration_seconds", "Runs of a job and the time they took.", labels=["task"]
    )
    for name, job in jobs.items():
        durations.add_metric([name], job.runs, job.seconds)
    yield durations
    # The label is `task` because Prometheus keeps `job` for the name of what it scrapes.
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
        {
            name: job.last_success.timestamp() if job.last_success else 0
            for name, job in jobs.items()
        },
        "task",
    )
