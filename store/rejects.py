"""Where the rejected records are, and why they were rejected."""

from datetime import datetime

import polars as pl

from tapshift.store.appending import append
from tapshift.store.database import Reader, Transaction

_AT_POSITION = """
    rejects.source = $source AND rejects."offset" = positions."offset"
    AND rejects."partition" IS NOT DISTINCT FROM positions."partition"
"""


def add_rejects(
    transaction: Transaction,
    source: str,
    rejects: pl.DataFrame,
    arrived: datetime,
    file: str | None = None,
    load: int | None = None,
) -> None:
    """Keep rows of `partition`, `offset` and `outcome`."""
    rows = rejects.select("partition", "offset", reason="outcome")
    append(transaction, "rejects", rows, source=source, file=file, arrived=arrived, load=load)


def read_rejects(
    reader: Reader, source: str | None = None, reason: str | None = None, limit: int | None = None
) -> pl.DataFrame:
    """Newest first: `source`, `file`, `partition`, `offset`, `reason` and `arrived`."""
    return reader.frame(
        """
        SELECT * EXCLUDE (load) FROM rejects
        WHERE coalesce(source = ?, true) AND coalesce(reason = ?, true)
        ORDER BY arrived DESC, source, file, "partition", "offset" LIMIT ?
        """,
        [source, reason, limit],
    )


def take_back_rejects(
    transaction: Transaction, source: str, positions: pl.DataFrame
) -> pl.DataFrame:
    """Undo the rejections at rows of `partition` and `offset`, in the sums too.

    Returns the positions at which there was one.
    """
    taken = transaction.frame(
        f"SELECT rejects.* FROM rejects SEMI JOIN positions ON {_AT_POSITION}",
        {"source": source},
        positions=positions,
    )
    transaction.run(
        f"DELETE FROM rejects USING positions WHERE {_AT_POSITION}",
        {"source": source},
        positions=positions,
    )
    transaction.run(
        """
        INSERT INTO tallies SELECT source, arrived, reason, -count(*), 0, NULL
        FROM taken GROUP BY source, arrived, reason
        """,
        taken=taken,
    )
    return taken.select("partition", "offset")


def drop_rejects(transaction: Transaction, source: str) -> None:
    """Forget a source's positions, once they no longer lead to its records. The sums stay."""
    transaction.run("DELETE FROM rejects WHERE source = ?", [source])


def drop_rejects_from(transaction: Transaction, source: str, partition: int, offset: int) -> None:
    """As `drop_rejects`, for the tail of one partition."""
    transaction.run(
        'DELETE FROM rejects WHERE source = ? AND "partition" = ? AND "offset" >= ?',
        [source, partition, offset],
    )


def drop_file_rejects(transaction: Transaction, file: str) -> None:
    """Forget the rows of a file that is being read anew."""
    transaction.run("DELETE FROM rejects WHERE file = ?", [file])
