"""The database file, and the disk under it."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from prometheus_client.core import Metric

from tapshift.service.metrics.families import gauge
from tapshift.store.database import Database


def storage_metrics(database: Database) -> Iterator[Metric]:
    path = database.path
    size = _size(path) + _size(Path(f"{path}.wal")) if path else 0
    free = shutil.disk_usage(path.parent).free if path else None
    yield gauge("store_size_bytes", "The database and its write-ahead log.", size)
    yield gauge("store_free_bytes", "Free space on the database's disk.", free)
    yield gauge("store_writable", "0 if the latest write failed, or else 1.", not database.problem)


def _size(file: Path) -> int:
    with suppress(FileNotFoundError):  # The log comes and goes with checkpoints.
        return file.stat().st_size
    return 0
