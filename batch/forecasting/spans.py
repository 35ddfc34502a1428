"""One forecast for any span: the baseline's for a week, and the seasons' after that."""

from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from tapshift.arrays import TINY, Singles
from tapshift.batch.baseline.expected import DAYS_TO_LEARN
from tapshift.batch.baseline.past import Past
from tapshift.batch.forecasting.horizon import MOST_DAYS_AHEAD, Every, Horizon
from tapshift.batch.forecasting.places import QUICK, Forecaster, Outlook
from tapshift.batch.forecasting.result import Forecast
from tapshift.batch.forecasting.totals import Totals
from tapshift.calendar import DAY_MINUTES
from tapshift.grid import first_rows
from tapshift.places import SeriesKind


@dataclass(frozen=True)
class Span:
    """`years` are whole days. Without them, the baseline serves all of the horizon."""

    recent: Past
    years: Past | None
    horizon: Horizon
    every: Every
    forecaster: Forecaster = QUICK
    for_sums: Forecaster = QUICK

    def forecast(self, kind: SeriesKind) -> Forecast:
        start, end, calendar = self.horizon.start, self.horizon.end, self.recent.parts.calendar
        whole = Outlook(self.recent, start, end, self.forecaster, self.for_sums)
        if self.years is None:
            return whole.of(kind, by_day=self.every == "day")
        first = calendar.start_of(calendar.day_of(start))
        last = self.years.parts.intervals["day"][-1] + timedelta(days=MOST_DAYS_AHEAD)
        week = replace(whole, start=first, end=min(calendar.end_of(last), end))
        hourly, known = (past.parts.days_with_data() for past in (self.recent, self.years))
        by_baseline = week.start < week.end and not hours_just_begun(hourly, known - hourly)
        totals = Totals(self.years, self.recent, first, end)
        if self.every != "hour" or self.recent.parts.minutes == DAY_MINUTES:
            return totals.of(kind, self.every, week.of(kind, by_day=True) if by_baseline else None)
        # Only whole days can be brought to their totals.
        ends = calendar.end_of(calendar.day_of(end - timedelta.resolution))
        outlook = replace(whole, start=start if by_baseline else first, end=ends)
        totals = replace(totals, end=ends)
        days, shape = totals.of(kind, "day", None), outlook.spread(totals.at_parts, kind)
        near = int((days.intervals["day"] <= last).sum()) if by_baseline else 0
        return _by_hour(outlook.of(kind), shape, days, near).between(start, end)


def hours_just_begun(hourly_days: int, daily_days: int) -> bool:
    """Whether hourly counts are so new that they know less than the daily ones before them."""
    return hourly_days < DAYS_TO_LEARN <= daily_days


def _by_hour(hours: Forecast, shape: Singles, days: Forecast, near: int) -> Forecast:
    """The baseline's hours, brought to each day's total and widened by that total's range.
    They take the `shape` that their parts then have, so that all levels agree in every hour.
    Those of the `near` first days stay as they are."""
    dates, days = hours.intervals["day"], days.at(hours.stops)
    day, totals = dates.rle_id().to_numpy(), np.add.reduceat(shape, first_rows(dates))
    far = (day >= near)[:, None]
    mean = shape * (days.mean / totals.clip(0.01))[day]
    scaled = hours.scaled(np.where(far, mean / (hours.mean + TINY), np.float32(1)))
    below, above = (
        np.hypot(own - scaled.median, far * scaled.mean * (edge / days.median.clip(1) - 1)[day])
        for own, edge in ((scaled.lower, days.lower), (scaled.upper, days.upper))
    )
    lower, upper = (scaled.median - below).clip(0).round(), (scaled.median + above).round()
    return replace(scaled, lower=lower, upper=upper)
