"""The backups that the service takes by itself."""

from datetime import timedelta
from pathlib import Path

from pydantic import Field

from tapshift.settings.section import Section


class BackupSettings(Section):
    backup_dir: Path | None = None
    """A folder, best on another disk, for scheduled backups. Without it none are taken."""

    backup_every_hours: float = Field(24, gt=0, le=24 * 366)
    """The time between scheduled backups."""

    backup_keep: int = Field(7, ge=1)
    """How many scheduled backups to keep. The oldest goes once a new one has been checked."""

    @property
    def backup_interval(self) -> timedelta:
        return timedelta(hours=self.backup_every_hours)
