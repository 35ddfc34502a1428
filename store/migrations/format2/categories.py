"""Format 1 had no categories, so its riders have none."""

from tapshift.store.database import Transaction

_TABLES = (
    *("fine_counts", "hourly_counts", "daily_counts", "unknown_counts", "displaced_counts"),
    *("claims", "tap_runs", "spare_taps"),
)


def add_categories(transaction: Transaction) -> None:
    for table in _TABLES:
        transaction.run(f"ALTER TABLE {table} ADD COLUMN category VARCHAR")
