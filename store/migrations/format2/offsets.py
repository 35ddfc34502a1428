"""A checkpoint also knows the messages that it follows, from the next one that is counted."""

from tapshift.store.database import Transaction


def add_landmarks(transaction: Transaction) -> None:
    transaction.run(
        """
        ALTER TABLE kafka_offsets ADD COLUMN last_offset BIGINT;
        ALTER TABLE kafka_offsets ADD COLUMN last_epoch INTEGER;
        ALTER TABLE kafka_offsets ADD COLUMN landmarks BIGINT[][];
        ALTER TABLE kafka_offsets ADD COLUMN latest_timestamp BIGINT;
        ALTER TABLE kafka_offsets ADD COLUMN mirror VARCHAR;
        """
    )
