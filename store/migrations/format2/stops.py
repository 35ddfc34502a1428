"""Format 1 kept stops only as described, and no unknown counts."""

from tapshift.store.database import Transaction


def open_directory(transaction: Transaction) -> None:
    transaction.run(
        """
        CREATE TABLE described_stops (
            stop VARCHAR NOT NULL, name VARCHAR, lat DOUBLE, lon DOUBLE, lines VARCHAR[],
            zone VARCHAR, mode VARCHAR, station VARCHAR, code VARCHAR,
            attributes STRUCT(attribute VARCHAR, value VARCHAR)[]
        );
        INSERT INTO described_stops BY NAME FROM stops;
        CREATE TABLE stop_merges (old VARCHAR NOT NULL, new VARCHAR NOT NULL);
        CREATE TABLE stop_attributes (
            stop VARCHAR NOT NULL, attribute VARCHAR NOT NULL, value VARCHAR NOT NULL
        );
        CREATE TABLE unknown_counts (
            day DATE NOT NULL, time TIMESTAMPTZ NOT NULL, stop VARCHAR, route VARCHAR, mode VARCHAR,
            entries BOOLEAN NOT NULL, exits BOOLEAN NOT NULL, minutes SMALLINT NOT NULL,
            load INTEGER NOT NULL
        );
        """
    )
