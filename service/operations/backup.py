"""Backing up, whether or not the service is running."""

from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from tapshift.errors import InputError
from tapshift.service.report import Report
from tapshift.service.workspace import Workspace
from tapshift.settings.section import Section
from tapshift.store.backup import copy_database


class BackupOptions(Section):
    file: Path
    """Where to write the copy. It is a database like any other."""


def backup(workspace: Workspace, options: BackupOptions) -> Report:
    target = options.file
    if target.exists():
        raise InputError(f"{target} already exists: a backup never replaces a file")
    if not target.parent.is_dir():
        raise InputError(f"there is no folder {target.parent}")
    # The name appears only once the copy is whole.
    with TemporaryDirectory(dir=target.parent, prefix=".tapshift-backup-") as folder:
        partial = Path(folder, "partial.duckdb")
        copy_database(workspace.database, partial)
        partial.replace(target)
    return Report(pl.DataFrame({"file": [str(target)], "bytes": [target.stat().st_size]}))
