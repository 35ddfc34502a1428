"""One series' effect, with an interval from placebos in time: the same estimate, made at earlier
dates when nothing happened."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from tapshift.arrays import Floats, Indices
from tapshift.batch.impact.counterfactual import counterfactual

FEWEST_DAYS_BEFORE = 7  # Each weekday has then been seen.

_PLACEBOS = 10  # More would steady the interval, at a fit each.
_COVERAGE = 0.9
_LEAST_ERROR = 0.004  # Of a total. Placebos that happen to agree must not promise more.
_WILD_ERROR = 1.0  # In logs. Further off, a placebo has met a closure, however complete.
_NEXT_TO_NOBODY = 0.02  # Of a busy day. More would take a quiet Sunday for a closure.


@dataclass(frozen=True)
class Effect:
    """Riders over the period. `lower` and `upper` bound the `expected`, nine times in ten."""

    observed: float
    expected: float
    lower: float
    upper: float
    chance: float  # Of so large a difference in this direction, had nothing changed.

    @property
    def effect(self) -> float:
        return self.observed - self.expected

    @property
    def is_clear(self) -> bool:
        return not self.lower <= self.observed <= self.upper


def opening_day(riders: Floats) -> int:
    """The days before it, with at most a few test taps, say nothing of a place."""
    return int(np.argmax(riders > _NEXT_TO_NOBODY * riders[-FEWEST_DAYS_BEFORE:].max()))


def opens(riders: Floats, before: int) -> bool:
    """Whether riders come in the period where, beside them, next to nobody came before."""
    lately, during = riders[before - FEWEST_DAYS_BEFORE : before], riders[before:]
    return bool(lately.max() + 1 < _NEXT_TO_NOBODY * during.mean())


def days_closed(riders: Floats) -> int:
    """How many of the last days had next to nobody, unless it was so a week before too."""
    is_open = riders[::-1] > _NEXT_TO_NOBODY * np.quantile(riders, 0.95)
    days = int(np.argmax(is_open))
    return days if days >= 7 or is_open[7 : 7 + days].any() else 0


def effect_of(
    riders: Floats, controls: Floats, weekdays: Indices, before: int
) -> tuple[Effect, Floats]:
    """Also return the riders expected on each day."""
    if opens(riders, before):
        return _opening(riders, before)
    opened = min(opening_day(riders[:before]), before - FEWEST_DAYS_BEFORE)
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
    freedom = min(max((before - before // 2) / tried, 2), len(errors))
    scale = (
        np.sqrt(np.pi / 2)
        * np.minimum(np.abs(errors), _WILD_ERROR).mean()
        * (length / tried) ** 0.25
    )
    scale = max(scale, _LEAST_ERROR, (total + 1) ** -0.5)
    margin = float(np.exp(stdtrit(freedom, (1 + _COVERAGE) / 2) * scale))
    observed = float(riders[before:].sum())
    chance = float(stdtr(freedom, -abs(np.log((observed + 1) / (total + 1))) / scale))
    effect = Effect(observed, total, total / margin, total * margin, chance)
    return effect, np.pad(expected, (opened, 0))


def _opening(riders: Floats, before: int) -> tuple[Effect, Floats]:
    """Staff and test taps follow no control, and would have gone on as they were."""
    lately, length = riders[before - FEWEST_DAYS_BEFORE : before], len(riders) - before
    expected, lower, upper = length * np.array([lately.mean(), lately.min(), lately.max()])
    effect = Effect(float(riders[before:].sum()), float(expected), float(lower), float(upper), 0)
    return effect, np.append(riders[:before], np.full(length, lately.mean()))
