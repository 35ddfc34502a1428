"""Places fit to stand in for the ones that changed, with their own odd days ironed out."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tapshift.arrays import Floats, Indices, Mask, column_medians

_LEAST_RIDERS = 20  # On the median day. A quieter place is mostly chance.
_MOST_CONTROLS = 200  # More cost time, and add nothing that these do not say.
_ODD_DAY = 0.35  # In logs. Further from its usual, a control's day is a disruption of its own.
_GONE = 0.3  # Of its usual logs: a day with next to nobody is no season.
_WILD_DAY = 0.8  # No day is believed further. Less would iron out a campus's terms too.
_ODD_SHARE = 0.25  # A control with so many odd days in the period is dropped.
_LATELY = 56  # Days that set the level that a control is held to in the period.


@dataclass(frozen=True)
class Controls:
    """`logs` has a row for each day before the period and in it, and a column for each control."""

    columns: Indices
    logs: Floats
    network: Floats  # Each day's level at the typical control, in logs.
    moved: Floats  # For every place, control or not: roughly its riders beyond the usual.

    @classmethod
    def of(cls, riders: Floats, allowed: Mask, weekdays: Indices, before: int) -> Self:
        """From riders by day and place, of which the first days are `before` the period."""
        lately = slice(max(before - _LATELY, 0), before)
        busy = np.nan_to_num(column_medians(riders[lately])) >= _LEAST_RIDERS
        logs = np.log1p(riders)
        usual, network = _median_polish(logs, allowed & busy, weekdays, before)
        # A place may move slowly before the period, but in it has to stay where it had got to.
        usual[lately.start :] += np.nan_to_num(column_medians((logs - usual)[lately]))
        odd = ~(abs(logs - usual) <= _ODD_DAY)
        # One that often strays as far is seasonal, as a campus is, and a guide to its like.
        allowance = np.minimum(_ODD_SHARE + 4 * odd[:before].mean(axis=0), 1)
        gone = (logs[before:] < _GONE * usual[before:]).mean(axis=0) > _ODD_SHARE
        sound = allowed & busy & (odd[before:].mean(axis=0) <= allowance) & ~gone
        tamed = usual + np.nan_to_num(logs - usual).clip(-_WILD_DAY, _WILD_DAY)
        moved = np.nansum(riders[before:] - np.expm1(usual[before:]), axis=0)
        sound &= np.isfinite(tamed).all(axis=0)
        return cls(np.flatnonzero(sound), tamed[:, sound], network, moved)

    def without(self, columns: Indices) -> Self:
        kept = ~np.isin(self.columns, columns)
        return replace(self, columns=self.columns[kept], logs=self.logs[:, kept])

    def likest(self, target: Floats) -> Self:
        """Those that went most like the target's riders before the period, the likest first."""
        unlike = np.var(self.logs[: len(target)] - np.log1p(target)[:, None], axis=0)
        kept = np.argsort(unlike)[:_MOST_CONTROLS]
        return replace(self, columns=self.columns[kept], logs=self.logs[:, kept])


def _median_polish(
    logs: Floats, typical: Mask, weekdays: Indices, before: int
) -> tuple[Floats, Floats]:
    """Tukey's fit of a level for each place and weekday, and one for each day, which the `typical`
    places set."""
    own = np.zeros_like(logs)
    for weekday in set(weekdays.tolist()):
        level = column_medians(logs[:before][weekdays[:before] == weekday])
        own[weekdays == weekday] = np.where(np.isnan(level), column_medians(logs[:before]), level)
    network = np.nan_to_num(column_medians((logs - own)[:, typical].T))
    return own + network[:, None], network
