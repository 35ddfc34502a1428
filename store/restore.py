"""Putting a backup in a database's place, with nothing destroyed."""

import hashlib
import shutil
from datetime import datetime
from pathlib import Path

from tapshift.errors import InputError, StoreBusyError, StoreError
from tapshift.store import disk
from tapshift.store.backup import check, staged
from tapshift.store.opening import open_database
from tapshift.store.shelf import shelved, stamp


def newest_backup(folder: Path, now: datetime) -> Path:
    backups = shelved(folder)
    if backups and backups[-1].taken_at > now:
        raise InputError(
            f"{backups[-1].file} is dated in the future, so a clock was or is wrong and the newest "
            "backup cannot be told: name a file"
        )
    newest = {each.owner: each.file for each in backups}
    if not newest:
        raise InputError(f"{folder} holds no scheduled backup: name a file")
    if len(newest) > 1:
        choices = (f"{file.name} ({file.stat().st_size:,} bytes)" for file in newest.values())
        raise InputError(
            f"{folder} holds backups of several databases: name {' or '.join(choices)}"
        )
    return newest.popitem()[1]


def restore(backup: Path, database: Path, now: datetime) -> Path | None:
    """Returns where the database that was there has gone. It moves only once the copy is sound."""
    database = database.resolve()
    if not backup.is_file():
        raise InputError(f"there is no backup at {backup}")
    if database.is_dir() or (database.exists() and backup.samefile(database)):
        raise InputError("--db must name the database file, and not the backup or a folder")
    _require_free(backup, database)
    database.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with staged(database, hashlib.sha256(bytes(database)).hexdigest()[:32]) as partial:
        _copy_and_check(backup, partial)
        disk.hand_over(partial, database if database.exists() else database.parent)
        _require_free(backup, database)  # A supervisor may have started the service meanwhile.
        return _set_aside(database, now)


def _require_free(backup: Path, database: Path) -> None:
    for file, read_only in ((database, False), (backup, True)):
        if disk.is_held(file, read_only=read_only):
            raise StoreBusyError(f"another process is using {file}: stop the service first")


def _copy_and_check(backup: Path, partial: Path) -> None:
    shutil.copyfile(backup, partial)
    if disk.log_of(backup).exists():  # A database that was set aside has its last commits there.
        shutil.copyfile(disk.log_of(backup), disk.log_of(partial))
    try:
        if "facts" not in check(partial):
            raise StoreError(f"{backup} is not a Tapshift database")
        with open_database(partial) as opened, opened.unmanaged() as session:
            session.run("CHECKPOINT")
    except StoreError as error:
        raise StoreError(str(error).replace(str(partial), str(backup))) from None


def _set_aside(database: Path, now: datetime) -> Path | None:
    """With its log, which DuckDB would otherwise play into the backup."""
    aside = Path(f"{database}.replaced-{stamp(now)}")
    moves = {database: aside, disk.log_of(database): disk.log_of(aside)}
    moves = {old: new for old, new in moves.items() if old.exists()}
    if any(new.exists() for new in moves.values()):
        raise StoreError(f"{aside} is in the way: try again in a second")
    for old, new in moves.items():
        old.rename(new)
    return next(iter(moves.values()), None)
