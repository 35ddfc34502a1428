"""Format 1 kept no incidents of loaded history."""

from tapshift.store.database import Transaction


def add_past_incidents(transaction: Transaction) -> None:
    transaction.run(
        """
        CREATE TABLE past_incidents (
            id VARCHAR NOT NULL,
            opened_at TIMESTAMPTZ NOT NULL,
            resolved_at TIMESTAMPTZ NOT NULL,
            verdict VARCHAR,
            document VARCHAR NOT NULL
        )
        """
    )
