"""Stored rows in bulk, for other tools."""

from datetime import date

import polars as pl

from tapshift.store.database import Reader
from tapshift.store.resolving import resolved

_WITH_LENGTHS = """(
    SELECT * REPLACE (60 AS minutes) FROM hourly_counts
    UNION ALL BY NAME SELECT * REPLACE (1440 AS minutes) FROM daily_counts
)"""


def read_month_marks(reader: Reader) -> dict[date, str]:
    """For the first day of each month with counts, a text that changes whenever they do. Revisions
    alone would not do: they run again from where a restored backup stood."""
    return dict(
        reader.rows(
            """SELECT date_trunc('month', day)::DATE,
                      md5(list((day, revision, riders) ORDER BY day)::VARCHAR)
               FROM days GROUP BY ALL ORDER BY 1 DESC"""
        )
    )


def read_month(reader: Reader, month: date) -> pl.DataFrame:
    """Every rider once: by hour, or by day where that is how they were counted."""
    return reader.frame(
        f"""
        SELECT day, time, minutes::INTEGER AS minutes, stop, route, mode, category,
               sum(entries)::BIGINT AS entries, sum(exits)::BIGINT AS exits
        FROM {resolved(_WITH_LENGTHS)} WHERE day BETWEEN $1 AND last_day($1)
        GROUP BY ALL HAVING sum(entries) <> 0 OR sum(exits) <> 0 ORDER BY ALL
        """,
        [month],
    )


def read_served(reader: Reader) -> pl.DataFrame:
    """The newest stored forecast of each day, for every stop and the network."""
    return reader.frame(
        "FROM forecasts QUALIFY origin = max(origin) OVER (PARTITION BY day) ORDER BY day, stop"
    )
