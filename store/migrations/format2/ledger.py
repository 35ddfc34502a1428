"""Format 1 did not know where its counts came from, so all of them become load 1."""

from tapshift.store.database import Transaction

_TABLES = """
CREATE TABLE loads (
    load INTEGER NOT NULL, source VARCHAR NOT NULL, began TIMESTAMPTZ NOT NULL,
    replacing BOOLEAN NOT NULL, matching VARCHAR
);
CREATE TABLE loaded_files (
    load INTEGER NOT NULL, file INTEGER NOT NULL, name VARCHAR NOT NULL, digest VARCHAR,
    reading VARCHAR NOT NULL, records BIGINT NOT NULL, rejected BOOLEAN NOT NULL,
    displaced BOOLEAN NOT NULL
);
CREATE TABLE displaced_counts (
    day DATE NOT NULL, time TIMESTAMPTZ NOT NULL, stop VARCHAR, route VARCHAR, mode VARCHAR,
    entries BIGINT NOT NULL, exits BIGINT NOT NULL, minutes SMALLINT NOT NULL,
    tapped BOOLEAN NOT NULL, load INTEGER NOT NULL, displaced_by INTEGER NOT NULL,
    arrived DATE NOT NULL
);
CREATE TABLE claims (
    day DATE NOT NULL, time TIMESTAMPTZ NOT NULL, stop VARCHAR, route VARCHAR, mode VARCHAR,
    entries BIGINT, exits BIGINT, minutes SMALLINT NOT NULL, load INTEGER NOT NULL,
    arrived DATE NOT NULL
);
"""


def open_ledger(transaction: Transaction) -> None:
    transaction.run("ALTER TABLE loaded_files RENAME TO former_files")
    transaction.run(_TABLES)
    for table in ("fine_counts", "hourly_counts", "daily_counts"):
        transaction.run(
            f"""
            ALTER TABLE {table} ADD COLUMN load INTEGER DEFAULT 1;
            ALTER TABLE {table} ALTER load SET NOT NULL;
            ALTER TABLE {table} ALTER load DROP DEFAULT;
            """
        )
    # A file with ids is read again if it is given again: format 1 may have dropped taps of it.
    transaction.run(
        """
        INSERT INTO loads SELECT 1, 'upgrade', now(), false, NULL WHERE EXISTS (FROM days);
        INSERT INTO facts VALUES ('last_load', (SELECT count(*) FROM loads));
        INSERT INTO loaded_files
        SELECT 1, row_number() OVER (ORDER BY rowid), name, digest, reading, records, all_ids, false
        FROM former_files WHERE EXISTS (FROM loads);
        DROP TABLE former_files;
        ALTER TABLE rejects ADD COLUMN load INTEGER;
        """
    )
