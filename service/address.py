"""The note that a running service leaves beside its database, so that commands can find it."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

COMMAND_PATH = "/local/command"


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    key: str  # Proves that a caller can read the database's folder as its owner.

    @property
    def url(self) -> str:
        return f"http://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}/"


@contextmanager
def published(address: Address, database: Path) -> Iterator[None]:
    note = _note_of(database)
    note.unlink(missing_ok=True)  # One left by a killed service keeps its old permissions.
    with os.fdopen(os.open(note, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        json.dump(vars(address), file)
    try:
        yield
    finally:
        note.unlink(missing_ok=True)


def find_address(database: Path) -> Address | None:
    try:
        return Address(**json.loads(_note_of(database).read_text()))
    except (FileNotFoundError, json.JSONDecodeError):  # Not there, or not yet written.
        return None


def _note_of(database: Path) -> Path:
    return Path(f"{database.resolve()}.serving")
