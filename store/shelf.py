"""A folder of scheduled backups, known by their names.

A name carries its database's id. After a lost disk the service may start on an empty database, and
the backups of that one must not push out those of the real one.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

_ID_DIGITS = 8
_NAME = re.compile(rf"tapshift-(\w{{{_ID_DIGITS}}})-(\d{{8}}T\d{{6}}Z)\.duckdb")


@dataclass(frozen=True, order=True)
class Shelved:
    taken_at: datetime
    owner: str
    file: Path


def stamp(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y%m%dT%H%M%SZ}"


def place_for(folder: Path, database_id: str, time: datetime) -> Path:
    return folder / f"tapshift-{database_id[:_ID_DIGITS]}-{stamp(time)}.duckdb"


def shelved(folder: Path, database_id: str | None = None) -> list[Shelved]:
    """Oldest first: the backups of one database, or of all."""
    return sorted(
        Shelved(datetime.fromisoformat(name[2]), name[1], file)
        for file in folder.iterdir()
        if (name := _NAME.fullmatch(file.name))
        and (database_id is None or database_id.startswith(name[1]))
    )
