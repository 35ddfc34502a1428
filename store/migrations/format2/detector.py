"""The detector's saved state takes the names that its fields have now."""

import json
from typing import Any

from tapshift.store.database import Transaction

_RENAMED = {
    "lane": "group",
    "tilt": "drift",
    "doubtful_observed": "pending_observed",
    "doubtful_expected": "pending_expected",
}


def rename_detector_fields(transaction: Transaction) -> None:
    if document := transaction.value("SELECT document FROM detector"):
        renamed = json.loads(document, object_hook=_renamed)
        transaction.run("UPDATE detector SET document = ?", [json.dumps(renamed)])


def _renamed(fields: dict[str, Any]) -> dict[str, Any]:
    if all(isinstance(value, dict) for value in fields.values()):
        return fields  # The monitors, whose keys are the names of modes.
    return {_RENAMED.get(name, name): value for name, value in fields.items()}
