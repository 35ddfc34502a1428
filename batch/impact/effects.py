"""The effect of a change at some places over a period, and at the places around them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from tapshift.arrays import Floats, Indices
from tapshift.batch.impact.controls import Controls
from tapshift.batch.impact.diversion import Diversion
from tapshift.batch.impact.placebos import FEWEST_DAYS_BEFORE, Effect, effect_of, opening_day, opens
from tapshift.errors import NotEnoughDataError
from tapshift.grid import Grid
from tapshift.wording import counted

DAYS_BEFORE = 364  # Last year's same season is then in view.

_FEWEST_CONTROLS = 3
_UPHEAVAL = np.log(2)  # This far beyond the usual weeks, places no longer move together.
_NEIGHBOURS_TRIED = 8  # More would cost an estimate each, for few riders.
_LEAST_SHARE = 0.02  # Of the effect. A neighbour that moved by less is not worth an estimate.
_FALSE_DISCOVERIES = 0.15  # Of the neighbours named. Lower would miss more that did move.
_CONTROLS_NAMED = 10


@dataclass(frozen=True)
class Impact:
    own: Effect
    is_opening: bool  # Then the places needed no controls, and only their neighbours did.
    diversion: Diversion  # To the neighbours that clearly moved the other way.
    controls: tuple[str, ...]  # Those most like the places, of `control_count`.
    control_count: int
    fit_error: float  # Absolute error over riders, on the days before.
    days: pl.DataFrame  # `day`, `observed` and `expected`, before the period and in it.


def estimate_impact(
    daily: Grid, places: Sequence[str], first: date, neighbours: Collection[str] | None = None
) -> Impact:
    """From a grid of days that ends with the period. `neighbours` may have taken the places'
    riders, and so are no controls. If they are not known, any place may have."""
    own = daily.at(places).sum(axis=1, dtype=np.float64)
    known = np.isfinite(own)
    days, riders = daily.intervals["day"].filter(known), daily.values[known].astype(np.float64)
    own, before, weekdays = own[known], int((days < first).sum()), days.dt.weekday().to_numpy() - 1
    _require_days(own, days, before)
    others = ~np.isin(daily.stops, list(places))
    near = others & np.isin(daily.stops, list(neighbours or ()))
    controls = _fair(Controls.of(riders, others & ~near, weekdays, before), before)

    def estimate(series: Floats, controls: Controls) -> tuple[Effect, Floats]:
        return effect_of(series, controls.likest(series[:before]).logs, weekdays, before)

    with threadpool_limits(1):  # More threads only spin on work this small.
        effect, expected = estimate(own, controls)
        searched = (others if neighbours is None else near) & np.isfinite(riders).all(axis=0)
        tried = {}
        for column in _suspects(controls.moved * searched, effect):
            theirs, _ = estimate(riders[:, column], controls.without(np.array([column])))
            if theirs.is_clear and theirs.effect * effect.effect < 0:
                tried[daily.stops[column]] = theirs
        moved = _discoveries(tried, int(searched.sum()))
        rest = controls.without(np.array([daily.columns[place] for place in moved], np.intp))
        if _FEWEST_CONTROLS <= len(rest.columns) < len(controls.columns):
            controls, (effect, expected) = rest, estimate(own, rest)
    controls = controls.likest(own[:before])
    return Impact(
        effect,
        opens(own, before),
        Diversion.of(effect.effect, moved),
        tuple(daily.stops[one] for one in controls.columns[:_CONTROLS_NAMED]),
        len(controls.columns),
        float(abs(own - expected)[:before].sum() / max(own[:before].sum(), 1)),
        pl.DataFrame({"day": days, "observed": own, "expected": expected.round(1)}),
    )


def _require_days(riders: Floats, days: pl.Series, before: int) -> None:
    if before < FEWEST_DAYS_BEFORE or before == len(days):
        raise NotEnoughDataError(
            f"an effect needs {FEWEST_DAYS_BEFORE} whole days before the period and one in it, "
            f"and there are {before:,} and {len(days) - before:,}"
        )
    opened = opening_day(riders[:before])
    if before - opened < FEWEST_DAYS_BEFORE and not opens(riders, before):
        raise NotEnoughDataError(
            f"riders first came on {days[opened]}, too lately to show what is usual: start the "
            "period on that day to measure the opening"
        )


def _suspects(moved: Floats, effect: Effect) -> Indices:
    """The places that seem to have moved furthest the other way."""
    shares = -moved / effect.effect if effect.is_clear else np.zeros_like(moved)
    largest = np.argsort(-shares)[:_NEIGHBOURS_TRIED]
    return largest[shares[largest] >= _LEAST_SHARE]


def _discoveries(tried: dict[str, Effect], searched: int) -> dict[str, float]:
    """Among many places some move by chance, so hold them to Benjamini and Hochberg's rule."""
    ranked = sorted(tried.items(), key=lambda pair: pair[1].chance)
    while ranked and ranked[-1][1].chance > _FALSE_DISCOVERIES * len(ranked) / searched:
        ranked.pop()
    return {place: effect.effect for place, effect in ranked}


def _fair(controls: Controls, before: int) -> Controls:
    """Refuse a period in which any week is an upheaval."""

    def weeks(days: Floats) -> Floats:
        length = min(len(days), 7)
        return np.median(np.lib.stride_tricks.sliding_window_view(days, length), axis=1)

    low, high = np.quantile(weeks(controls.network[:before]), [0.1, 0.9])
    during = weeks(controls.network[before:])
    beyond = np.maximum(low - during, during - high)
    if beyond.max() >= _UPHEAVAL:
        cause = f"the typical place changed by {np.expm1(during[beyond.argmax()]):+.0%} too"
    elif len(controls.columns) < _FEWEST_CONTROLS:
        cause = f"{counted(len(controls.columns), 'other busy place')} stayed steady"
    else:
        return controls
    raise NotEnoughDataError(f"no fair control exists, since {cause}: `compare` can describe it")
