"""Keeps a folder of Parquet files up to date, for other tools to read at any time."""

import logging
from pathlib import Path

from tapshift.errors import StoreError
from tapshift.service.incidents.hindsight import review
from tapshift.service.publishing.folder import ParquetFolder
from tapshift.service.publishing.tables import tables
from tapshift.service.workspace import Workspace
from tapshift.store.facts import read_fact
from tapshift.wording import listed

log = logging.getLogger(__name__)


class ParquetJob:
    name = "parquet"

    def __init__(self, workspace: Workspace, folder: Path) -> None:
        self._workspace = workspace
        self.every_seconds = 60 * workspace.settings.parquet_every_minutes
        with workspace.database.read() as reader:
            self._folder = ParquetFolder(folder, read_fact(reader, "database_id"))

    def run(self) -> bool:
        try:
            changed = self._folder.update(tables(self._workspace))
        except OSError as error:
            raise StoreError(
                f"cannot keep files in {self._folder.path}: {error.strerror}"
            ) from None
        if changed:
            log.debug("brought %s up to date in %s", listed(changed), self._folder.path)
        if self._workspace.serving:
            review(self._workspace)  # The incidents of loaded history follow in a later round.
        return bool(changed)
