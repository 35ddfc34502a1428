"""How long after their own time live taps arrive."""

from datetime import datetime

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from tapshift.store.appending import append
from tapshift.store.database import Reader, Transaction
from tapshift.store.resolving import resolved

# The upper edges of the buckets, in seconds. The last takes all that is later.
_EDGES = np.r_[0:120:10, 120:3600:60, 3600:86_401:3600]


def bucketed(seconds: ArrayLike) -> NDArray[np.int64]:
    """
    >>> bucketed([-5, 1, 120, 121, 10**6]).tolist()
    [0, 10, 120, 180, 86400]
    """
    return np.asarray(_EDGES.take(_EDGES.searchsorted(np.asarray(seconds)), mode="clip"))


def add_lateness(transaction: Transaction, taps: pl.DataFrame, arrived: datetime) -> None:
    """Count rows of `stop`, `mode` and `seconds`. A tap without a mode takes its stop's."""
    places = ["mode", "stop"] if taps["mode"].has_nulls() else ["mode"]
    buckets = taps.select(*places, seconds=bucketed(taps["seconds"])).group_by(pl.all()).len("taps")
    if "stop" not in places:
        append(transaction, "lateness", buckets, arrived=arrived)
        return
    transaction.run(
        f"""INSERT INTO lateness
            SELECT ?, mode, seconds, sum(taps) FROM {resolved("buckets")} GROUP BY mode, seconds""",
        [arrived],
        buckets=buckets,
    )


def read_lateness(reader: Reader, since: datetime) -> pl.DataFrame:
    """Rows of `arrived` (to the minute), `mode`, `seconds` (a bucket's upper edge) and `taps`."""
    return reader.frame(
        """
        SELECT date_trunc('minute', arrived::TIMESTAMP)::TIMESTAMPTZ AS arrived,
               mode, seconds, sum(taps)::BIGINT AS taps
        FROM lateness WHERE lateness.arrived >= ?
        GROUP BY ALL ORDER BY ALL
        """,
        [since],
    )
