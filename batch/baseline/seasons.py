"""Each place's riders by day, months ahead, from up to five years of its own.

    log riders = level + weekday + season + growth

The level is a running median over a year, which follows a lasting change at once and a season not
at all. What is left on a day's anniversaries is its season: terms, festivals and holidays.
"""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tapshift.arrays import TINY, Floats, Indices, Mask, Ordinals, Singles, column_quantiles
from tapshift.batch.baseline.anniversaries import Pools
from tapshift.batch.baseline.credibility import over_days
from tapshift.batch.baseline.holidays import (
    MAKE_UP_DAY,
    Occasion,
    expected_rest,
    is_ordinary,
    occasion_of,
)
from tapshift.batch.baseline.network import NetworkModel
from tapshift.batch.baseline.service_days import days_in_use, days_of_service, weekdays_off
from tapshift.batch.baseline.table import DayTable, spike_limits, weekdays_of
from tapshift.grid import Grid
from tapshift.places import Place

DAYS_KEPT = 5 * 364  # Older years are another city.
DAYS_FOR_A_YEAR, DAYS_FOR_GROWTH = 350, 546  # A few days may be missing from a year.

_WEEK, _WEEKS, _HALF_YEAR = 7, 52, 26
_PLACES_AT_ONCE = 256  # Bounds memory.
_OFFSET = 0.03  # Of a place's mean, added before taking logs, so that an empty day is no abyss.
_HUBER = 0.05  # In logs. Smaller is nearer a median: safer from a storm, but noisier.
_LEVEL_HALF_LIFE, _WEEKDAY_HALF_LIFE = 5, 26  # In weeks. Shorter follows sooner, and weather too.
_LATEST_WEEKS = 3  # The fewest whose median no single odd week can move.
_STEP = 0.3  # In logs. Smaller would take a run of home games for a lasting change.
_NO_SEASON = 0.7  # In logs. A network that has halved is not merely on holiday.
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
    padding = -len(history.values) % _WEEK  # Whole weeks, counted back from the newest day.
    riders = np.pad(history.values, ((padding, 0), (0, 0)), constant_values=np.nan)
    known = np.nan_to_num(riders)[:, None]
    riders = np.where(known[:, 0] <= spike_limits(known), riders, np.nan)
    dates = _Dates.of(history, first - padding, len(riders), days)
    blocks = [
        _Places.of(riders[:, at : at + _PLACES_AT_ONCE], dates)
        for at in range(0, riders.shape[1], _PLACES_AT_ONCE)
    ]
    network = _across(np.hstack([block.weekly() for block in blocks]))
    seasons = [block.seasons(network) for block in blocks]
    common = np.nan_to_num(_across(np.hstack([own[0] for own in seasons])))[:, None]
    growth = np.nan_to_num(_across(np.hstack([block.year_on_year() for block in blocks])))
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
    seasoned = dates.pools.weights.sum(axis=0) > 0
    return Year((mean * runs)[:days], (median * runs)[:days], seasoned[:days])


@dataclass(frozen=True)
class _Dates:
    """The past days and those to come, of which there are a year's at least."""

    past: int
    weekdays: Indices
    ordinary: Mask
    rest: Singles  # How far each lies from its weekday towards the quietest.
    quietest: int  # That weekday's place in a week, which begins with the first day.
    served: Mask  # For the days to come.
    pools: Pools

    @classmethod
    def of(cls, history: Grid, first: int, past: int, ahead: int) -> Self:
        calendar = history.calendar
        days: Ordinals = first + np.arange(past + max(ahead, _WEEKS * _WEEK))
        table = DayTable.fold(history, None, _WEEKS * _WEEK)
        model = NetworkModel.fit(table)
        occasions = (occasion_of(day, calendar) for day in days.tolist())
        rest = [_rest(occasion, model) if occasion else 0 for occasion in occasions]
        quietest = int(model.week.usual.sum(axis=1).argmin()) - date.fromordinal(first).weekday()
        return cls(
            past,
            weekdays_of(days),
            is_ordinary(days, calendar),
            np.array(rest, np.float32)[:, None],
            quietest % _WEEK,
            days_of_service(table.days, days[past:], calendar),
            Pools.of(first, past, len(days) - past, calendar),
        )

    def by_day(self, weeks: Singles, days: slice) -> Singles:
        """From logs by week, weekday and place. One week stands for all."""
        rest = self.rest[days]
        week, weekday = np.divmod(np.arange(len(rest)), _WEEK)
        week = week.clip(max=len(weeks) - 1)
        usual, quietest = weeks[week, weekday], weeks[week, self.quietest]
        moved: Singles = usual + rest * np.nan_to_num(quietest - usual)
        return moved


@dataclass(frozen=True)
class _Places:
    """Arrays by past day and place."""

    dates: _Dates
    riders: Singles
    in_use: Mask
    offset: Singles
    logs: Singles  # NaN where unknown, or out of use.

    @classmethod
    def of(cls, riders: Singles, dates: _Dates) -> Self:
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
        return np.where(ordinary, self.logs, np.nan).reshape(-1, _WEEK, self.logs.shape[1])

    def weekly(self) -> Singles:
        """Each week's level, about the place's own median."""
        return _of_week(self.weeks - column_quantiles(self.weeks, 0.5))

    def year_on_year(self) -> Singles:
        """Each weekday's growth in the last year."""
        weeks = self.weeks
        if self.dates.past < DAYS_FOR_GROWTH:
            return np.zeros(weeks.shape[1:], np.float32)
        risen: Singles = weeks[_WEEKS:] - weeks[:-_WEEKS]
        return column_quantiles(risen[-_WEEKS:], 0.5)

    def seasons(self, network: Singles) -> tuple[Singles, Singles, Singles]:
        """By day to come: the typical season, its weight of evidence, and its mean's excess."""
        weekly, weeks = self.weekly(), np.arange(self.dates.past // _WEEK)
        centres = weeks.clip(
            min(_HALF_YEAR, len(weeks) // 2), max(len(weeks) - _HALF_YEAR, len(weeks) // 2)
        )
        around = abs(weeks - centres[:, None]) <= _HALF_YEAR
        usual = _levels(weekly, network)[:, None] + _means(self.weeks - weekly[:, None], around)
        departures = self.logs - self.dates.by_day(usual, slice(self.dates.past))
        pooled = departures[self.dates.pools.days]
        weights = np.where(np.isfinite(pooled), self.dates.pools.weights[..., None], 0)
        typical, evidence = _huber_means(pooled, weights), weights.sum(axis=0)
        # Game days lift a mean over its median: as on its anniversaries, or else as on all days.
        lifts = _lifts(pooled - typical)
        anyhow = _lifts(departures[-_WEEKS * _WEEK :]).mean(axis=0)
        return (
            typical,
            evidence,
            ((weights * lifts).sum(axis=0) + TINY * anyhow) / (evidence + TINY),
        )

    def ahead(
        self, seasons: tuple[Singles, Singles, Singles], common: Singles, growth: Singles
    ) -> tuple[Singles, Singles]:
        """The mean and the median, given the network's season and its growth by weekday."""
        own, evidence, excess = seasons
        season = (np.nan_to_num(own) * evidence + common * _NETWORK_SAY) / (evidence + _NETWORK_SAY)
        # The last year had the same seasons as the one to come.
        weeks = self.weeks[-_WEEKS:]
        ordinary = self.dates.ordinary[self.dates.past :, None]
        last_year = np.where(ordinary, season, np.nan)[: _WEEKS * _WEEK].reshape(_WEEKS, _WEEK, -1)
        week = _present_week(weeks - last_year[-len(weeks) :])
        week = np.where(
            np.isnan(week), column_quantiles(self.logs.reshape(-1, *week.shape), 0.5), week
        )
        beyond = column_quantiles(self.year_on_year() - growth[:, None], 0.5)
        yearly = _NETWORK_GROWTH * growth.clip(-_MOST_GROWTH, _MOST_GROWTH)[:, None]
        yearly = yearly + _OWN_GROWTH * np.nan_to_num(beyond).clip(-_MOST_GROWTH, _MOST_GROWTH)
        days = np.arange(len(season))
        years = (days[:, None] / _WEEK + _LEVEL_HALF_LIFE) / _WEEKS
        logs = self.dates.by_day(week[None], slice(self.dates.past, None)) + season
        median = np.exp(logs + yearly[days % _WEEK] * years).astype(np.float32)
        mean, median = (np.nan_to_num(x - self.offset).clip(0) for x in (median * excess, median))
        return mean, median

    def runs(self, routes: Mask) -> Mask:
        """Whether each place runs on each day to come. One that stands idle now comes back only if
        it did a year ago. One year's pause is a route's season, but may be a stop's works."""
        dates, idle = self.dates, ~self.in_use
        counted = np.isfinite(self.riders)
        newest = len(counted) - 1 - counted[::-1].argmax(axis=0)
        idle_now = idle[newest, np.arange(len(newest))]
        year = idle[-_WEEKS * _WEEK :]
        returns = year[0] & ((~year).sum(axis=0) >= _SEASON) & (len(idle) > _WEEKS * _WEEK)
        telling = counted & (np.logical_or.accumulate(self.in_use) | idle_now)
        weights = dates.pools.weights[..., None] * telling[dates.pools.days]
        least = np.where(idle_now, 1 - _OFF_SEASON, _OFF_SEASON)
        off = (weights * idle[dates.pools.days]).sum(axis=0) > least * weights.sum(axis=0)
        twice = (weights * (dates.pools.days < dates.past - _WEEKS * _WEEK)[..., None]).any(axis=0)
        off &= twice | routes[: len(newest)] | idle_now
        ordinary = dates.ordinary[:, None]
        usable = counted & self.in_use & ordinary[: dates.past]
        resting = weekdays_off(np.nan_to_num(self.riders), usable, dates.weekdays[: dates.past])
        resting = resting[dates.weekdays[dates.past :]] & ordinary[dates.past :]
        return np.asarray(~(off | resting) & (returns | ~idle_now))


def _lifts(departures: Singles) -> Singles:
    """Crowds come again. A strike or a lockdown does not, and so does not lower the mean."""
    return np.where(departures > -_NO_SEASON, np.exp(departures.clip(max=1)), np.float32(1))


def _rest(occasion: Occasion, model: NetworkModel) -> float:
    return 0 if occasion.kind == MAKE_UP_DAY else min(expected_rest(occasion, model.rests), 1)


def _levels(weekly: Singles, network: Singles) -> Singles:
    """The network's is found apart, or its seasons would blur a place's step."""
    common = network[:, None]
    return _running_median(weekly - common, _STEP) + _running_median(common, _NO_SEASON)


def _running_median(weekly: Singles, step: float) -> Singles:
    before = _continued(weekly[::-1], step)[::-1]
    padded = np.vstack([before, weekly, _continued(weekly, step)])
    return column_quantiles(sliding_window_view(padded, len(weekly), axis=0).swapaxes(1, 2), 0.5)


def _continued(weekly: Singles, step: float) -> Singles:
    """Half a year more: last year's, moved by any step since. Without a last year it is the usual
    level, unless the latest is a whole `step` from that."""
    if len(weekly) >= _WEEKS:
        then = _latest(weekly[: max(len(weekly) - _WEEKS, _LATEST_WEEKS)])
        return weekly[-_WEEKS:-_HALF_YEAR] + _if_large(_latest(weekly) - then, _STEP)
    usual = column_quantiles(weekly, 0.5)
    return np.tile(usual + _if_large(_latest(weekly) - usual, step), (_HALF_YEAR, 1))


def _if_large(step: Singles, size: float) -> Singles:
    """Next to nothing of a step well under that size, and all of one well over it."""
    kept: Singles = np.nan_to_num(step**5 / (step**4 + size**4))
    return kept


def _present_week(weeks: Singles) -> Singles:
    """By weekday and place, from weeks without their seasons."""
    age = np.arange(len(weeks))[::-1]
    recent = 0.5 ** (age / _WEEKDAY_HALF_LIFE)[None]
    weekly = _of_week(weeks - _means(weeks, recent))
    effects = _means(weeks - weekly[:, None], recent)[0]
    since_a_step = np.nan_to_num(1 / (1 + ((weekly - _latest(weekly)) / _STEP) ** 4))
    weights = since_a_step * 0.5 ** (age / _LEVEL_HALF_LIFE)[:, None]
    week: Singles = effects + _huber_means(weekly, weights.astype(np.float32))
    return week


def _latest(weekly: Singles) -> Singles:
    known = np.isfinite(weekly)
    newest = known & (np.cumsum(known[::-1], axis=0)[::-1] <= _LATEST_WEEKS)
    return column_quantiles(np.where(newest, weekly, np.nan), 0.5)


def _of_week(weeks: Singles) -> Singles:
    return column_quantiles(weeks.swapaxes(0, 1), 0.5)


def _across(by_place: Singles) -> Singles:
    return column_quantiles(by_place.T, 0.5)


def _means(weeks: Singles, weights: Mask | Floats) -> Singles:
    """For each row of weights, the weighted mean of the weeks that are known."""
    mass = over_days(weights.astype(np.float64), np.isfinite(weeks).astype(np.float32))
    sums = over_days(weights.astype(np.float64), np.nan_to_num(weeks))
    return (sums / np.where(mass > 0, mass, np.nan)).astype(np.float32)


def _huber_means(values: Singles, weights: Singles) -> Singles:
    """Along the first axis, with far values counting ever less. NaN where nothing has weight."""
    values, trust = np.nan_to_num(values), weights
    for _ in range(4):
        mass = trust.sum(axis=0)
        mean: Singles = (trust * values).sum(axis=0) / np.where(mass > 0, mass, np.nan)
        gaps = np.nan_to_num(values - mean) ** 2
        trust = weights / (np.sqrt(1 + gaps / _HUBER**2) * (1 + gaps / _NO_SEASON**2))
    return mean
