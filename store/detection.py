"""The live detector's saved state."""

from tapshift.store.database import Reader, Transaction


def read_detector(reader: Reader) -> str | None:
    document: str | None = reader.value("SELECT document FROM detector")
    return document


def write_detector(transaction: Transaction, document: str) -> None:
    transaction.run("DELETE FROM detector")
    transaction.run("INSERT INTO detector VALUES (?)", [document])
