"""The effect of a change at some places over a period, with an interval from placebos in time."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl
from scipy.stats import t as student
from threadpoolctl import threadpool_limits

from tapshift.arrays import Floats, Indices
from tapshift.batch.impact.controls import Controls
from tapshift.batch.impact.counterfactual import counterfactual
from tapshift.errors import NotEnoughDataError
from tapshift.grid import Grid
from tapshift.wording import counted

DAYS_BEFORE = 364  # Last year's same season is then in view.

_FEWEST_DAYS_BEFORE, _FEWEST_CONTROLS = 21, 3
_UPHEAVAL = np.log(2)  # This far beyond the usual weeks, places no longer move together.
_PLACEBOS = 10  # More would steady the interval, at a fit each.
_COVERAGE = 0.9
_LEAST_ERROR = 0.004  # Of a total. Placebos that happen to agree must not promise more.
_CONTROLS_NAMED = 10


@dataclass(frozen=True)
class Effect:
    """Riders over the period. `lower` and `upper` bound the `expected`, nine times in ten."""

    observed: float
    expected: float
    lower: float
    upper: float

    @property
    def effect(self) -> float:
        return self.observed - self.expected

    @property
    def is_clear(self) -> bool:
        return not self.lower <= self.observed <= self.upper


@dataclass(frozen=True)
class Impact:
    own: Effect
    elsewhere: dict[str, Effect]  # The neighbours that clearly moved the other way.
    controls: tuple[str, ...]  # Those most like the places, of `control_count`.
    control_count: int
    fit_error: float  # Absolute error over riders, on the days before.
    days: pl.DataFrame  # `day`, `observed` and `expected`, before the period and in it.

    @property
    def net(self) -> float:
        return self.own.effect + sum(other.effect for other in self.elsewhere.values())


def estimate_impact(
    daily: Grid, places: Sequence[str], first: date, neighbours: Collection[str] = ()
) -> Impact:
    """From a grid of days that ends with the period. `neighbours` may have taken the places'
    riders, and so are no controls. Where none are known, the places that strayed most stand in."""
    own = daily.at(places).sum(axis=1, dtype=np.float64)
    known = np.isfinite(own)
    days, riders = daily.intervals["day"].filter(known), daily.values[known].astype(np.float64)
    own, before, weekdays = own[known], int((days < first).sum()), days.dt.weekday().to_numpy() - 1
    if before < _FEWEST_DAYS_BEFORE or before == len(days):
        raise NotEnoughDataError(
            f"an effect needs {_FEWEST_DAYS_BEFORE} whole days before the period and one in it, "
            f"and there are {before:,} and {len(days) - before:,}"
        )
    allowed = np.array([place not in neighbours and place not in places for place in daily.stops])
    controls = _fair(Controls.of(riders, allowed, weekdays, before), before)
    neighbours = set(neighbours) - set(places) or {daily.stops[one] for one in controls.strays}
    controls = controls.likest(np.log1p(own[:before]))

    with threadpool_limits(1):  # More threads only spin on work this small.
        effect, expected = _effect(own, controls.logs, weekdays, before)
        elsewhere = {}
        for place in sorted(neighbours & daily.columns.keys()) if effect.is_clear else ():
            if np.isfinite(theirs := riders[:, daily.columns[place]]).all():
                elsewhere[place], _ = _effect(theirs, controls.logs, weekdays, before)
    moved = sorted(elsewhere.items(), key=lambda item: -abs(item[1].effect))
    unlike = np.var(controls.logs[:before] - np.log1p(own[:before, None]), axis=0)
    return Impact(
        effect,
        {
            place: other
            for place, other in moved
            if other.is_clear and other.effect * effect.effect < 0
        },
        tuple(daily.stops[one] for one in controls.columns[np.argsort(unlike)[:_CONTROLS_NAMED]]),
        len(controls.columns),
        float(abs(own - expected)[:before].sum() / max(own[:before].sum(), 1)),
        pl.DataFrame({"day": days, "observed": own, "expected": expected.round(1)}),
    )


def _fair(controls: Controls, before: int) -> Controls:
    if len(controls.columns) >= _FEWEST_CONTROLS:
        weeks = np.convolve(controls.network[:before], np.ones(7) / 7, "valid")
        level = np.median(controls.network[before:])
        low, high = np.quantile(weeks, [0.1, 0.9])
        if low - _UPHEAVAL < level < high + _UPHEAVAL:
            return controls
    if np.isfinite(level := np.median(controls.network[before:])) and abs(level) > _UPHEAVAL:
        cause = f"the typical place changed by {np.expm1(level):+.0%} too"
    else:
        cause = f"{counted(len(controls.columns), 'other busy place')} stayed steady"
    raise NotEnoughDataError(f"no fair control exists, since {cause}: `compare` can describe it")


def _effect(
    riders: Floats, controls: Floats, weekdays: Indices, before: int
) -> tuple[Effect, Floats]:
    """Also return the riders expected on each day. The interval comes from the same estimate, made
    at earlier dates when nothing happened."""
    opened = int(np.argmax(riders > 0))
    opened *= before - opened >= _FEWEST_DAYS_BEFORE  # The days before that say nothing of it.
    riders, controls, weekdays = riders[opened:], controls[opened:], weekdays[opened:]
    before -= opened
    expected = counterfactual(riders[:before], controls, weekdays)
    length, total = len(riders) - before, float(expected[before:].sum())
    tried = min(length, before // 3)
    errors = []
    for origin in np.unique(np.linspace(before // 2, before - tried, _PLACEBOS).astype(int)):
        end = origin + tried
        guess = counterfactual(riders[:origin], controls[:end], weekdays[:end])[origin:]
        errors.append(np.log((riders[origin:end].sum() + 1) / (guess.sum() + 1)))
    # Overlapping placebos say less than their number, and a longer period drifts further.
    independent = max((before - before // 2) / tried, 2)
    scale = np.sqrt(np.pi / 2) * np.mean(np.abs(errors)) * (length / tried) ** 0.25
    width = student.ppf((1 + _COVERAGE) / 2, min(independent, len(errors)))
    margin = float(np.exp(width * max(scale, _LEAST_ERROR, (total + 1) ** -0.5)))
    effect = Effect(float(riders[before:].sum()), total, total / margin, total * margin)
    return effect, np.pad(expected, (opened, 0))
