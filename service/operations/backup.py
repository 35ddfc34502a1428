"""Backing up, whether or not the service is running."""

from pathlib import Path

import polars as pl

from tapshift.errors import InputError
from tapshift.service.report import Report
from tapshift.service.workspace import Workspace
from tapshift.settings.section import Section
from tapshift.store.backup import write_backup


class BackupOptions(Section):
    file: Path
    """Where to write the copy. It is a database like any other."""


def backup(workspace: Workspace, options: BackupOptions) -> Report:
    target = options.file
    if not target.parent.is_dir():
        raise InputError(f"there is no folder {target.parent}")
    write_backup(workspace.database, target)
    return Report(pl.DataFrame({"file": [str(target)], "bytes": [target.stat().st_size]}))
