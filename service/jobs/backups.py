"""Takes a checked backup when one is due, and keeps the newest few."""

import logging
from datetime import datetime
from pathlib import Path

from tapshift.errors import StoreError
from tapshift.service.workspace import Workspace
from tapshift.store.backup import write_backup
from tapshift.store.facts import read_fact, write_fact
from tapshift.store.shelf import Shelved, place_for, shelved

log = logging.getLogger(__name__)

_RETRY_SECONDS = 300  # Each failed attempt may cost a whole copy.


class BackupJob:
    """The folder alone says what has been taken, so neither a restart nor a restore confuses it."""

    name = "backups"

    def __init__(self, workspace: Workspace, folder: Path) -> None:
        self._workspace = workspace
        self._folder = folder
        self._interval = workspace.settings.backup_interval
        self.every_seconds = min(_RETRY_SECONDS, max(self._interval.total_seconds() / 10, 1))
        with workspace.database.read() as reader:
            self._database_id = read_fact(reader, "database_id")

    def run(self) -> bool:
        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            return self._catch_up()
        except OSError as error:
            raise StoreError(f"cannot keep backups in {self._folder}: {error.strerror}") from None

    def _catch_up(self) -> bool:
        now = self._workspace.clock.now()
        past = self._taken_by(now)
        if is_due := not past or now - past[-1].taken_at >= self._interval:
            write_backup(self._workspace.database, place_for(self._folder, self._database_id, now))
            past = self._taken_by(now)
            log.info("wrote and checked the backup %s", past[-1].file)
            for old in past[: -self._workspace.settings.backup_keep]:
                old.file.unlink()
        self._publish(past[-1])
        return is_due

    def _taken_by(self, now: datetime) -> list[Shelved]:
        """Later ones come of a clock that was or is wrong. They put nothing off, and they stay."""
        return [each for each in shelved(self._folder, self._database_id) if each.taken_at <= now]

    def _publish(self, newest: Shelved) -> None:
        """For the metrics, since a scrape must not wait for a folder on another machine."""
        fact = {"taken_at": newest.taken_at.timestamp(), "bytes": newest.file.stat().st_size}
        with self._workspace.database.read() as reader:
            if read_fact(reader, "backup") == fact:
                return
        with self._workspace.database.write() as transaction:
            write_fact(transaction, "backup", fact)
