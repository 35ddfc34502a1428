"""Adding rows to a table by the cheapest route, which matters once for every live batch."""

from dataclasses import dataclass

import polars as pl

from tapshift.store.database import Transaction

_FEW_VALUES = 100


@dataclass
class _ArrowStream:
    """Lets DuckDB read a frame's memory as it is, with no conversion of its text."""

    rows: pl.DataFrame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.rows.__arrow_c_stream__(requested_schema)


def append(transaction: Transaction, table: str, rows: pl.DataFrame, **shared: object) -> None:
    """Insert `rows`, each with the `shared` values in the columns that those name."""
    if rows.is_empty():
        return
    names = ", ".join(f'"{name}"' for name in (*rows.columns, *shared))
    if rows.height * rows.width <= _FEW_VALUES:
        marks = f"({', '.join('?' * (rows.width + len(shared)))})"
        transaction.run(
            f"INSERT INTO {table} ({names}) VALUES {', '.join([marks] * rows.height)}",
            [value for row in rows.rows() for value in (*row, *shared.values())],
        )
    else:
        stream = _ArrowStream(rows)
        transaction.run(
            f"INSERT INTO {table} ({names}) SELECT *{', ?' * len(shared)} FROM new_rows",
            list(shared.values()),
            new_rows=stream,
        )
        # DuckDB holds whatever it has read from until the commit, and a load is one transaction.
        stream.rows = pl.DataFrame()
