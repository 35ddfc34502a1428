"""How long after their own time live taps arrive."""

from datetime import datetime

import polars as pl

from tapshift.store.appending import append
from tapshift.store.database import Reader, Transaction
from tapshift.store.resolving import resolved

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400


def add_lateness(transaction: Transaction, taps: pl.DataFrame, arrived: datetime) -> None:
    """Count rows of `stop`, `mode` and `seconds`. A tap without a mode takes its stop's."""
    seconds = pl.col("seconds").clip(0, _DAY)
    coarse = pl.when(seconds <= _HOUR).then(_MINUTE).otherwise(_HOUR)
    step = pl.when(seconds <= 2 * _MINUTE).then(10).otherwise(coarse)
    places = ["mode", "stop"] if taps["mode"].has_nulls() else ["mode"]
    buckets = taps.group_by(*places, seconds=(seconds + step - 1) // step * step).len("taps")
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
