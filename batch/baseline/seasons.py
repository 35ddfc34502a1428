"""Each place's riders by day, months ahead, from up to five years of its own.

    log riders = level + weekday + season + growth

The level is a running median over a year, which follows a lasting change at once and a season not
at all. What is left on a day's anniversaries is its season: terms, festivals and holidays.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tapshift.arrays import TINY, Mask, Singles, column_quantiles
from tapshift.batch.baseline.dates import Dates
from tapshift.batch.baseline.service_days import days_in_use, weekdays_off
from tapshift.batch.baseline.table import spike_limits
from tapshift.batch.baseline.weekly import (
    HALF_YEAR,
    LEVEL_HALF_LIFE,
    NO_SEASON,
    WEEK,
    WEEKS,
    across_places,
    huber_means,
    level_of_week,
    means_of_weeks,
    present_week,
    running_levels,
)
from tapshift.grid import Grid
from tapshift.places import Place

DAYS_KEPT = 5 * 364  # Older years are another city.
DAYS_FOR_A_YEAR, DAYS_FOR_GROWTH = 350, 546  # A few days may be missing from a year.

_PLACES_AT_ONCE = 256  # Bounds memory.
_OFFSET = 0.03  # Of a place's mean, added before taking logs, so that an empty day is no abyss.
_NETWORK_SAY = 0.3  # The network's season counts as this much of one anniversary.
# Growth fades, and much of one place's is chance: these shares of last year's are carried on.
_NETWORK_GROWTH, _OWN_GROWTH, _MOST_GROWTH = 0.6, 0.15, 0.1
_SEASON = 14  # Days. A place that ran on fewer last year is not expected back.
_OFF_SEASON = 0.75  # The share of a day's anniversaries that show a place idle, if it will be.


@dataclass(frozen=True)
class Year:
    """Riders by day to come and place. `seasoned` marks the days that earlier years speak for."""

    mean: Singles
    median: Singles
    seasoned: Mask


def year_ahead(history: Grid, days: int) -> Year:
    """The `days` that follow a daily history."""
    first = history.intervals["day"][0].toordinal()
    padding = -len(history.values) % WEEK  # Whole weeks, counted back from the newest day.
    riders = np.pad(history.values, ((padding, 0), (0, 0)), constant_values=np.nan)
    known = np.nan_to_num(riders)[:, None]
    riders = np.where(known[:, 0] <= spike_limits(known), riders, np.nan)
    dates = Dates.of(history, first - padding, len(riders), days)
    blocks = [
        _Places.of(riders[:, at : at + _PLACES_AT_ONCE], dates)
        for at in range(0, riders.shape[1], _PLACES_AT_ONCE)
    ]
    network = across_places(np.hstack([block.weekly() for block in blocks]))
    seasons = [block.seasons(network) for block in blocks]
    common = np.nan_to_num(across_places(np.hstack([own[0] for own in seasons])))[:, None]
    growth = np.nan_to_num(across_places(np.hstack([block.year_on_year() for block in blocks])))
    mean, median = (
        np.hstack(parts)
        for parts in zip(
            *(one.ahead(own, common, growth) for one, own in zip(blocks, seasons, strict=True)),
            strict=True,
        )
    )
    routes = np.array([Place.parse(place).kind != "stop" for place in history.stops])
    runs = np.hstack(
        [block.runs(routes[at * _PLACES_AT_ONCE :]) for at, block in enumerate(blocks)]
    )
    runs &= dates.served[:, None]
    return Year((mean * runs)[:days], (median * runs)[:days], dates.pools.seasoned[:days])


@dataclass(frozen=True)
class _Places:
    """Arrays by past day and place."""

    dates: Dates
    riders: Singles
    in_use: Mask
    offset: Singles
    logs: Singles  # NaN where unknown, or out of use.

    @classmethod
    def of(cls, riders: Singles, dates: Dates) -> Self:
        known, counts = np.isfinite(riders), np.nan_to_num(riders)
        rows, in_use = known.any(axis=1), np.ones_like(known)
        weekdays = dates.weekdays[: dates.past][rows]
        in_use[rows] = days_in_use(counts[rows, None], known[rows, None], weekdays)
        in_use &= np.logical_or.accumulate(counts > 0)
        offset = _OFFSET * counts.sum(axis=0) / (known & in_use).sum(axis=0).clip(1) + 1
        logs = np.where(in_use, np.log(riders + offset), np.nan).astype(np.float32)
        return cls(dates, riders, in_use, offset.astype(np.float32), logs)

    @property
    def weeks(self) -> Singles:
        """The logs of ordinary days, by week, weekday and place."""
        ordinary = self.dates.ordinary[: self.dates.past, None]
        return np.where(ordinary, self.logs, np.nan).reshape(-1, WEEK, self.logs.shape[1])

    def weekly(self) -> Singles:
        """Each week's level, about the place's own median."""
        return level_of_week(self.weeks - column_quantiles(self.weeks, 0.5))

    def year_on_year(self) -> Singles:
        """Each weekday's growth in the last year."""
        weeks = self.weeks
        if self.dates.past < DAYS_FOR_GROWTH:
            return np.zeros(weeks.shape[1:], np.float32)
        risen: Singles = weeks[WEEKS:] - weeks[:-WEEKS]
        return column_quantiles(risen[-WEEKS:], 0.5)

    def seasons(self, network: Singles) -> tuple[Singles, Singles, Singles]:
        """By day to come: the typical season, its weight of evidence, and its mean's excess."""
        weekly, weeks = self.weekly(), np.arange(self.dates.past // WEEK)
        centres = weeks.clip(
            min(HALF_YEAR, len(weeks) // 2), max(len(weeks) - HALF_YEAR, len(weeks) // 2)
        )
        around = abs(weeks - centres[:, None]) <= HALF_YEAR
        usual = running_levels(weekly, network)[:, None] + means_of_weeks(
            self.weeks - weekly[:, None], around
        )
        departures = self.logs - self.dates.by_day(usual, slice(self.dates.past))
        pools, seasoned = self.dates.pools, self.dates.pools.seasoned
        pooled = departures[pools.days[:, seasoned]]
        weights = np.where(np.isfinite(pooled), pools.weights[:, seasoned, None], 0)
        typical = np.full((len(seasoned), pooled.shape[2]), np.nan, pooled.dtype)
        evidence, lifted = np.zeros((2, *typical.shape), weights.dtype)
        typical[seasoned], evidence[seasoned] = huber_means(pooled, weights), weights.sum(axis=0)
        # Game days lift a mean over its median: as on its anniversaries, or else as on all days.
        lifted[seasoned] = (weights * _lifts(pooled - typical[seasoned])).sum(axis=0)
        anyhow = _lifts(departures[-WEEKS * WEEK :]).mean(axis=0)
        return typical, evidence, (lifted + TINY * anyhow) / (evidence + TINY)

    def ahead(
        self, seasons: tuple[Singles, Singles, Singles], common: Singles, growth: Singles
    ) -> tuple[Singles, Singles]:
        """The mean and the median, given the network's season and its growth by weekday."""
        own, evidence, excess = seasons
        season = (np.nan_to_num(own) * evidence + common * _NETWORK_SAY) / (evidence + _NETWORK_SAY)
        # The last year had the same seasons as the one to come.
        weeks = self.weeks[-WEEKS:]
        ordinary = self.dates.ordinary[self.dates.past :, None]
        last_year = np.where(ordinary, season, np.nan)[: WEEKS * WEEK].reshape(WEEKS, WEEK, -1)
        week = present_week(weeks - last_year[-len(weeks) :])
        week = np.where(
            np.isnan(week), column_quantiles(self.logs.reshape(-1, *week.shape), 0.5), week
        )
        # A weekday that has never been seen takes the baseline's guess.
        guess = column_quantiles(week - self.dates.usual, 0.5) + self.dates.usual
        week = np.where(np.isnan(week), guess, week)
        beyond = column_quantiles(self.year_on_year() - growth[:, None], 0.5)
        yearly = _NETWORK_GROWTH * growth.clip(-_MOST_GROWTH, _MOST_GROWTH)[:, None]
        yearly = yearly + _OWN_GROWTH * np.nan_to_num(beyond).clip(-_MOST_GROWTH, _MOST_GROWTH)
        days = np.arange(len(season))
        years = (days[:, None] / WEEK + LEVEL_HALF_LIFE) / WEEKS
        logs = self.dates.by_day(week[None], slice(self.dates.past, None)) + season
        median = np.exp(logs + yearly[days % WEEK] * years).astype(np.float32)
        mean, median = (np.nan_to_num(x - self.offset).clip(0) for x in (median * excess, median))
        return mean, median

    def runs(self, routes: Mask) -> Mask:
        """Whether each place runs on each day to come. One that stands idle now comes back only if
        it did a year ago. One year's pause is a route's season, but may be a stop's works."""
        dates, idle = self.dates, ~self.in_use
        counted = np.isfinite(self.riders)
        newest = len(counted) - 1 - counted[::-1].argmax(axis=0)
        idle_now = idle[newest, np.arange(len(newest))]
        year = idle[-WEEKS * WEEK :]
        returns = year[0] & ((~year).sum(axis=0) >= _SEASON) & (len(idle) > WEEKS * WEEK)
        telling = counted & (np.logical_or.accumulate(self.in_use) | idle_now)
        weights = dates.pools.weights[..., None] * telling[dates.pools.days]
        least = np.where(idle_now, 1 - _OFF_SEASON, _OFF_SEASON)
        off = (weights * idle[dates.pools.days]).sum(axis=0) > least * weights.sum(axis=0)
        twice = (weights * (dates.pools.days < dates.past - WEEKS * WEEK)[..., None]).any(axis=0)
        off &= twice | routes[: len(newest)] | idle_now
        ordinary = dates.ordinary[:, None]
        usable = counted & self.in_use & ordinary[: dates.past]
        resting = weekdays_off(np.nan_to_num(self.riders), usable, dates.weekdays[: dates.past])
        resting = resting[dates.weekdays[dates.past :]] & ordinary[dates.past :]
        return np.asarray(~(off | resting) & (returns | ~idle_now))


def _lifts(departures: Singles) -> Singles:
    """Crowds come again. A strike or a lockdown does not, and so does not lower the mean."""
    return np.where(departures > -NO_SEASON, np.exp(departures.clip(max=1)), np.float32(1))
