"""The database file, the disk under it, and its backups."""

import shutil
from collections.abc import Iterator

from prometheus_client.core import Metric

from tapshift.service.metrics.families import gauge
from tapshift.settings.backups import BackupSettings
from tapshift.store.database import Database
from tapshift.store.disk import log_of, size_of
from tapshift.store.readings import Readings


def storage_metrics(database: Database) -> Iterator[Metric]:
    path = database.path
    size = size_of(path) + size_of(log_of(path)) if path else 0
    free = shutil.disk_usage(path.parent).free if path else None
    yield gauge("store_size_bytes", "The database and its write-ahead log.", size)
    yield gauge("store_free_bytes", "Free space on the database's disk.", free)
    yield gauge("store_writable", "0 if the latest write failed, or else 1.", not database.problem)


def backup_metrics(readings: Readings, settings: BackupSettings) -> Iterator[Metric]:
    newest = readings.facts.get("backup", {})
    yield gauge(
        "backup_interval_seconds",
        "The time between scheduled backups; 0 if there are none.",
        settings.backup_interval.total_seconds() if settings.backup_dir else 0,
    )
    yield gauge(
        "backup_last_success_timestamp_seconds",
        "When the newest scheduled backup that passed its check was taken; 0 if none has.",
        newest.get("taken_at", 0),
    )
    yield gauge("backup_size_bytes", "The size of that backup.", newest.get("bytes", 0))
