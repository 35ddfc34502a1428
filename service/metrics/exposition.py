"""Every metric, gathered when Prometheus asks.

A scrape only reads: small tables, in a view of the database that takes no lock. Totals come from
the database too, so they carry on across restarts.
"""

from collections.abc import Iterator, Mapping
from importlib import metadata

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest
from prometheus_client.core import Metric
from prometheus_client.process_collector import ProcessCollector

from tapshift.service.metrics.demand import demand_metrics
from tapshift.service.metrics.families import gauge
from tapshift.service.metrics.forecasts import forecast_metrics
from tapshift.service.metrics.incidents import delivery_metrics, incident_metrics
from tapshift.service.metrics.intake import intake_metrics, kafka_metrics
from tapshift.service.metrics.jobs import job_metrics
from tapshift.service.metrics.storage import backup_metrics, storage_metrics
from tapshift.service.scheduler import JobRecord
from tapshift.service.workspace import Workspace
from tapshift.store.readings import take_readings

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4


class Metrics:
    def __init__(self, workspace: Workspace, jobs: Mapping[str, JobRecord]) -> None:
        self._workspace = workspace
        self._jobs = jobs
        self._version = metadata.version("tapshift")
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(namespace="tapshift", registry=self._registry)

    def exposition(self) -> bytes:
        """The text that `/metrics` serves, as `CONTENT_TYPE`."""
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        workspace, topics = self._workspace, self._workspace.settings.topic
        with workspace.database.read() as reader:
            readings = take_readings(reader, topics)
        yield gauge("build_info", "Tapshift's version.", {self._version: 1}, "version")
        yield from job_metrics(self._jobs)
        yield from storage_metrics(workspace.database)
        yield from backup_metrics(readings, workspace.settings)
        yield from intake_metrics(readings, topics)
        yield from kafka_metrics(readings, topics)
        yield from demand_metrics(readings)
        yield from forecast_metrics(readings)
        yield from incident_metrics(readings)
        yield from delivery_metrics(readings, workspace)
