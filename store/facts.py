"""Single named values, kept as JSON."""

import json
from typing import Any

from tapshift.store.database import Reader, Transaction, unindexed


def read_fact(reader: Reader, name: str) -> Any:
    """The value stored under a name, or None."""
    text = reader.value(f"SELECT value FROM {unindexed('facts')} WHERE name = ?", [name])
    return None if text is None else json.loads(text)


def write_fact(transaction: Transaction, name: str, value: Any) -> None:
    transaction.run("INSERT OR REPLACE INTO facts VALUES (?, ?)", [name, json.dumps(value)])
