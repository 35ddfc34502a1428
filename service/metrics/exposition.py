"""Every metric, gathered when Prometheus asks.

A scrape only reads: small tables, in a view of the database that takes no lock. Totals come from
the database too, so they carry on across restarts.
"""

from collections.abc import Iterator, Mapping

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest
from prometheus_client.core import Metric
from prometheus_client.process_collector import ProcessCollector

from tapshift.service.metrics.incidents import delivery_metrics, incident_metrics
from tapshift.service.metrics.jobs import job_metrics
from tapshift.service.scheduler import JobRecord
from tapshift.service.workspace import Workspace

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4


class Metrics:
    def __init__(self, workspace: Workspace, jobs: Mapping[str, JobRecord]) -> None:
        self._workspace = workspace
        self._jobs = jobs
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(namespace="tapshift", registry=self._registry)

    def exposition(self) -> bytes:
        """The text that `/metrics` serves, as `CONTENT_TYPE`."""
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        yield from job_metrics(self._jobs)
        with self._workspace.database.read() as reader:
            yield from incident_metrics(reader)
            yield from delivery_metrics(self._workspace, reader)
