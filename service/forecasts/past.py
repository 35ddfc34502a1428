"""Reading what a forecast may learn from. Nothing at or after its start has any say in that."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal, Self

import polars as pl

from tapshift.batch.arrays import Mask
from tapshift.batch.forecasting.direct import history_days
from tapshift.batch.forecasting.exclusions import incident_mask, span_mask
from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES
from tapshift.errors import NotEnoughDataError
from tapshift.grid import Grid, days_with_data
from tapshift.periods import Period
from tapshift.service.workspace import Workspace
from tapshift.store.history import DAYS_AT_ONCE, History
from tapshift.store.incidents import read_incidents
from tapshift.store.plans import read_plans

_LEAST_DAYS = 28
_MOST_COUNTS = 12_000_000  # Past this many, a large network learns from fewer days.


@dataclass(frozen=True)
class Extent:
    """The stored days, as `History.days` gives them."""

    history: History
    days: pl.DataFrame

    @classmethod
    def of(cls, history: History) -> Self:
        days = history.days()
        if days.is_empty():
            raise NotEnoughDataError("there are no counts to forecast from: load some first")
        return cls(history, days)

    def end(self, now: datetime) -> datetime:
        """Where the data ends, or `now` if its last interval is still under way."""
        last, calendar = self.days.row(-1, named=True), self.history.calendar()
        if last["minutes"] == DAY_MINUTES:
            return min(calendar.end_of(last["day"]), calendar.start_of(calendar.day_of(now)))
        end: datetime = last["newest"] + timedelta(minutes=last["minutes"])
        return min(end, now)

    def minutes(self, start: datetime) -> int:
        """Whether the days that lead up to `start` are hourly or daily."""
        earlier = self._before(start)
        minutes = self.days["minutes"][0] if earlier.is_empty() else earlier["minutes"][-1]
        return DAY_MINUTES if minutes == DAY_MINUTES else HOUR_MINUTES

    def grid(self, by: Literal["stop"] | None, minutes: int, end: datetime) -> Grid:
        """Entries before `end` by stop, or the network's as one stop with an empty name."""
        days, parts = self._days_to_read(minutes, end), []
        stops: set[str] = set()
        for read, newest in enumerate(range(len(days), 0, -DAYS_AT_ONCE)):
            days_read = read * DAYS_AT_ONCE
            counts_read = days_read * len(stops) * DAY_MINUTES // minutes
            if days_read >= _LEAST_DAYS and counts_read > _MOST_COUNTS:
                break
            sums = self._sums(by, minutes, days[max(newest - DAYS_AT_ONCE, 0) : newest], end)
            if not sums.is_empty():
                parts.append(Grid.from_frame(sums, self.history.calendar(), minutes))
                stops.update(parts[-1].stops)
        if not parts:
            raise NotEnoughDataError(
                "there are no entries at stops before that time: give a later start, or load some"
            )
        return Grid.joined(parts[::-1])

    def _before(self, start: datetime) -> pl.DataFrame:
        return self.days.filter(pl.col("day") < self.history.calendar().day_of(start))

    def _days_to_read(self, minutes: int, end: datetime) -> list[date]:
        # Stored days only say where to look: their totals may include what came after `end`.
        last, earlier = self.history.calendar().day_of(end), self._before(end)["day"]
        span = timedelta(days=history_days(minutes))
        period = Period((last if earlier.is_empty() else earlier[-1]) - span, last)
        totals = self.history.counts(None, minutes, period, end=end)
        days = days_with_data(totals.rename({"entries": "count"}))
        return [day for day in days if day > days[-1] - span]

    def _sums(
        self, by: Literal["stop"] | None, minutes: int, days: list[date], end: datetime
    ) -> pl.DataFrame:
        sums = self.history.counts(by, minutes, Period(days[0], days[-1]), end=end)
        stop = pl.col("place") if by else pl.lit("")
        rows = sums.filter(pl.col("day").is_in(days)).select("time", stop=stop, count="entries")
        return rows.drop_nulls("stop")


def disrupted(workspace: Workspace, history: Grid, start: datetime) -> Mask:
    """The counts inside incidents and planned closures or events that were over by `start`.

    What still goes on is left in, so that the forecast follows a closure that lasts.
    """
    with workspace.database.read() as reader:
        incidents = read_incidents(reader, active_after=history.intervals["time"][0])
    with workspace.history.database.read() as reader:
        plans = read_plans(reader)
    over = [one for one in incidents if one.resolved_at and one.resolved_at <= start]
    planned = [
        (plan.start, plan.end, plan.stops)
        for plan in plans
        if plan.kind != "holiday" and plan.end <= start
    ]
    return incident_mask(history, over) | span_mask(history, planned)
