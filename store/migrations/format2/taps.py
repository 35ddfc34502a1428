"""Format 1 kept a hash of each id, and nothing else of a tap. Those serve until they roll off."""

from tapshift.store.database import Transaction

_TABLES = """
CREATE TABLE tap_runs (
    hour INTEGER NOT NULL, seconds SMALLINT[] NOT NULL, ids UBIGINT[],
    stop VARCHAR, route VARCHAR, mode VARCHAR,
    entries SMALLINT NOT NULL, exits SMALLINT NOT NULL, anonymous BOOLEAN NOT NULL,
    load INTEGER NOT NULL, file INTEGER NOT NULL, arrived DATE NOT NULL
);
CREATE TABLE spare_taps (
    second BIGINT NOT NULL, stop VARCHAR, route VARCHAR, mode VARCHAR,
    entries SMALLINT NOT NULL, exits SMALLINT NOT NULL, id UBIGINT, anonymous BOOLEAN NOT NULL,
    load INTEGER NOT NULL, file INTEGER NOT NULL, arrived DATE NOT NULL, displaced_by INTEGER
);
CREATE TABLE untraced_days (
    day DATE NOT NULL, load INTEGER NOT NULL, until TIMESTAMPTZ NOT NULL,
    forgotten BOOLEAN NOT NULL, ids_since DATE
);
"""


def trace_taps(transaction: Transaction) -> None:
    transaction.run(_TABLES)
    transaction.run(
        """
        ALTER TABLE seen_ids RENAME TO bare_ids;
        INSERT INTO untraced_days
        SELECT day, 1, newest + INTERVAL 1 HOUR, coalesce(ids_since = '-infinity', false),
               nullif(ids_since, '-infinity')
        FROM days WHERE day IN (SELECT day FROM hourly_counts WHERE tapped);
        INSERT INTO facts
        SELECT 'last_bare_second', coalesce(floor(epoch(max(newest))), 0)::BIGINT FROM tallies;
        ALTER TABLE days DROP COLUMN ids_since;
        """
    )
