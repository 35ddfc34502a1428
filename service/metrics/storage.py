"""The database file, and the disk under it."""

import shutil
from collections.abc import Iterator

from prometheus_client.core import Metric

from tapshift.service.metrics.families import gauge
from tapshift.store.database import Database
from tapshift.store.disk import log_of, size_of


def storage_metrics(database: Database) -> Iterator[Metric]:
    path = database.path
    size = size_of(path) + size_of(log_of(path)) if path else 0
    free = shutil.disk_usage(path.parent).free if path else None
    yield gauge("store_size_bytes", "The database and its write-ahead log.", size)
    yield gauge("store_free_bytes", "Free space on the database's disk.", free)
    yield gauge("store_writable", "0 if the latest write failed, or else 1.", not database.problem)
