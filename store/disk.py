"""A database as files: who may read them, who holds them, and whether they have room to grow."""

import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

_SPARE_BYTES = 4 * 2**20


def log_of(database: Path) -> Path:
    """The write-ahead log, which holds the commits since the last checkpoint."""
    return Path(f"{database}.wal")


def spill_folder_of(database: Path) -> Path:
    """Where DuckDB puts what does not fit in memory."""
    return Path(f"{database.absolute()}.tmp")


def size_of(file: Path) -> int:
    with suppress(FileNotFoundError):  # The log comes and goes with checkpoints.
        return file.stat().st_size
    return 0


def has_room(database: Path, folder: Path, more: int = 0) -> bool:
    """Whether `folder` can take `more` bytes, and a checkpoint of the database besides."""
    return shutil.disk_usage(folder).free >= more + _SPARE_BYTES + 2 * size_of(log_of(database))


def keep_private(file: Path) -> None:
    with suppress(PermissionError):  # Some file systems, such as FAT, have no permissions to set.
        file.chmod(0o600)


def hand_over(file: Path, model: Path) -> None:
    """The service could not open something private that root had made for it."""
    if sys.platform != "win32" and os.geteuid() == 0:
        os.chown(file, model.stat().st_uid, model.stat().st_gid, follow_symlinks=False)


@contextmanager
def private_spill_folder(database: Path, *, alone: bool) -> Iterator[None]:
    """Keep the folder ready, with the database's permissions. DuckDB would make it for all to read.

    Readers share it, so each leaves a mark that stops another from removing it.
    """
    folder = spill_folder_of(database)
    mark = folder / f"{uuid4().hex}.mark"
    with suppress(OSError):  # A database can be read in a place where nothing can be written.
        mode = stat.S_IMODE(database.stat().st_mode) & 0o666
        mode |= stat.S_IRWXU | mode >> 2 & 0o111  # Whoever may read may enter.
        for abandoned in folder.glob("*.mark") if alone else ():
            abandoned.unlink()
        with suppress(OSError):  # Unless it is in use, it is made anew.
            folder.rmdir()
        folder.mkdir(mode, exist_ok=True)
        mark.touch()
        hand_over(folder, database)
    try:
        yield
    finally:
        with suppress(OSError):
            mark.unlink()
            folder.rmdir()


def prepare_log(database: Path) -> None:
    """Give the log the database's permissions. DuckDB would make it anew after each checkpoint,
    for all to read."""
    if not (log := log_of(database)).exists():
        log.touch(stat.S_IMODE(database.stat().st_mode))


def drop_empty_log(database: Path) -> None:
    """DuckDB removes only a log that it has written to."""
    if not size_of(log := log_of(database)):
        log.unlink(missing_ok=True)


def is_held(database: Path, *, read_only: bool) -> bool:
    """Whether another process keeps us out. Ask only while this one has not got the file open:
    closing any descriptor of a file gives up the process's own lock on it."""
    try:
        with database.open("rb" if read_only else "r+b") as file:
            if sys.platform != "win32":  # There, the opening itself is refused.
                import fcntl

                fcntl.lockf(file, fcntl.LOCK_NB | (fcntl.LOCK_SH if read_only else fcntl.LOCK_EX))
    except (BlockingIOError, PermissionError):
        return os.access(database, os.R_OK if read_only else os.W_OK)
    except OSError:
        pass
    return False
