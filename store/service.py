"""Who serves each stop: `entries` and `exits` by `stop`, `route` and `mode`, any of which may be
null. A few wild counts, far beyond the geometric mean of the rest, are left out."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np
import polars as pl

from tapshift.arrays import Floats
from tapshift.periods import Period
from tapshift.store.counts import MEASURES
from tapshift.store.database import Reader
from tapshift.store.resolving import WHOLE_DAYS, resolved

_WILD_COUNTS, _WILD_RATIO = 3, 1000  # A stadium's best hour is well within this of its mean.
_KEY = "stop", "route", "mode"


def read_service(reader: Reader, start: datetime | None, end: datetime | None) -> pl.DataFrame:
    # No geometric mean of counts is below one, so most counts need not be ranked.
    tame = (
        f"""coalesce(sum({name}) - coalesce(list_sum(list_filter(
                max({name}, {_WILD_COUNTS}) FILTER ({name} > {_WILD_RATIO}),
                lambda n: n > {_WILD_RATIO} * geomean(nullif({name}, 0)))), 0), 0) AS {name}"""
        for name in MEASURES
    )
    sums = f"""(
        SELECT stop, route, mode, {", ".join(tame)} FROM {WHOLE_DAYS}
        WHERE time >= coalesce(?::TIMESTAMPTZ, '-infinity')
          AND time < coalesce(?::TIMESTAMPTZ, 'infinity')
        GROUP BY ALL
    )"""
    return reader.frame(
        f"""SELECT stop, route, mode, sum(entries)::BIGINT AS entries, sum(exits)::BIGINT AS exits
            FROM {resolved(sums)} GROUP BY ALL ORDER BY ALL""",
        [start, end],
    )


@dataclass(frozen=True)
class ServiceByDay:
    """The same for each day of a period, so that a window can slide over it without a query.
    Each of the `days`' rows names a row of `keys`."""

    period: Period
    keys: pl.DataFrame
    days: pl.DataFrame

    @classmethod
    def read(cls, reader: Reader, period: Period) -> Self:
        figures = (
            f"""sum({name})::DOUBLE AS {name}, max({name})::DOUBLE AS most_{name},
                sum(ln(greatest({name}, 1))) AS logs_{name},
                count(nullif({name}, 0))::DOUBLE AS counts_{name}"""
            for name in MEASURES
        )
        days = reader.frame(
            f"""SELECT day, stop, route, mode, {", ".join(figures)}
                FROM {WHOLE_DAYS} WHERE day BETWEEN ? AND ? GROUP BY ALL""",
            [period.first, period.last],
        )
        sent = days.select(_KEY).unique().with_row_index("key")
        keys = reader.frame(f"FROM {resolved('sent')} ORDER BY key", sent=sent).select(_KEY)
        days = days.join(sent, _KEY, nulls_equal=True).drop(_KEY).fill_null(0)
        return cls(period, keys, days.sort("day").rechunk())

    def summed(self, window: Period) -> pl.DataFrame | None:
        """As `read_service` gives it, or None if there is a wild count for that to leave out."""
        day = self.days["day"]
        rows = self.days[day.search_sorted(window.first) : day.search_sorted(window.last, "right")]
        key = rows["key"].to_numpy().astype(np.intp)

        def total(column: str) -> Floats:
            return np.bincount(key, rows[column].to_numpy(), self.keys.height).astype(np.float64)

        for name in MEASURES:
            geomean = np.exp(total(f"logs_{name}") / total(f"counts_{name}").clip(1))
            if (rows[f"most_{name}"].to_numpy() > _WILD_RATIO * geomean[key]).any():
                return None
        sums = self.keys.with_columns(pl.Series(name, total(name), pl.Int64) for name in MEASURES)
        used = np.bincount(key, minlength=self.keys.height) > 0
        return sums.filter(used).group_by(_KEY).sum().sort(_KEY, nulls_last=True)
