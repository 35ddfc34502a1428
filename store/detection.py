"""The live detector's saved state."""

from datetime import datetime

from tapshift.store.database import Reader, Transaction


def read_detector(reader: Reader) -> str | None:
    document: str | None = reader.value("SELECT document FROM detector")
    return document


def read_judged_until(reader: Reader) -> datetime | None:
    """How far the detector has got in any group, without the cost of reading all of it."""
    cursors = reader.value("SELECT document ->> '$.monitors.*.cursor' FROM detector")
    return max(map(datetime.fromisoformat, cursors or ()), default=None)


def write_detector(transaction: Transaction, document: str) -> None:
    transaction.run("DELETE FROM detector")
    transaction.run("INSERT INTO detector VALUES (?)", [document])
