"""Spells: days in a row on which a stop ran far above or below its usual share of the network.

Works, a closure next door or the end of term change a stop's level at a stroke. A spell's level is
taken out before the profile is learned, so it leaves no trace once it is over, and it is put on
the forecast for as long as it lasts.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tapshift.batch.arrays import TINY, Indices, Mask, Singles, column_medians
from tapshift.batch.forecasting.days import DayTable, weekdays_of
from tapshift.batch.forecasting.holidays import is_ordinary
from tapshift.batch.forecasting.week import WORKING

_FAR = 0.6  # A day under this multiple of the usual, or over its inverse, may be in a spell.
_TELLING_RIDERS = 5  # A day with fewer, seen or usual, neither starts a spell nor ends one.
_LATEST_DAYS = 3
_USUAL_DAYS = 28  # A spell that fills most of these has become the usual.


@dataclass(frozen=True)
class Spells:
    levels: Singles  # Days by stops: the multiple of the usual in a spell, and otherwise 1.
    present: Singles  # For each stop, the same for the days to come.

    @classmethod
    def find(cls, table: DayTable, groups: Indices) -> Self:
        group = groups[weekdays_of(table.days)]
        ordinary = is_ordinary(table.days, table.calendar)
        seen, usual = _seen_and_usual(table, group, ordinary)
        chance = 3 * np.sqrt(seen) + _TELLING_RIDERS
        silent = (np.maximum(seen, usual) < _TELLING_RIDERS) | np.isnan(usual)
        low, high = seen + chance < _FAR * usual, _FAR * (seen - chance) > usual + 1
        # A spell takes two working days; a rest day counts for less, as weekends vary more.
        evidence = np.where(group == WORKING, 2, 1)[:, None] * ~silent * ordinary[:, None]
        passive = silent | ~ordinary[:, None]
        inside = _in_runs(low, passive, evidence) | _in_runs(high, passive, evidence)
        levels = np.where(inside, seen / (usual + 1), 1).astype(np.float32)
        telling = ~passive
        latest = telling & (np.cumsum(telling[::-1], axis=0)[::-1] <= _LATEST_DAYS)
        ongoing = np.logical_and.accumulate((inside | passive)[::-1])[::-1] & latest
        present = seen.sum(axis=0, where=ongoing) / (usual.sum(axis=0, where=ongoing) + TINY)
        return cls(levels, np.where(ongoing.any(axis=0), present, 1).astype(np.float32))


def _seen_and_usual(table: DayTable, group: Indices, ordinary: Mask) -> tuple[Singles, Singles]:
    """Riders by day and stop, and those that its median share on such days would give."""
    counted = table.seen & np.isfinite(table.network)[..., None]
    seen = table.riders.sum(axis=1, where=counted)
    exposed = np.einsum("dh,dhs->ds", np.nan_to_num(table.network), counted)
    # A stop's share of part of a day is not its share of the whole.
    whole = counted.mean(axis=1) > 0.7
    shares = np.where(whole & table.in_use & ordinary[:, None], seen / (exposed + TINY), np.nan)
    shares[:-_USUAL_DAYS] = np.nan
    usual = np.empty_like(seen)
    for one in set(group):
        usual[group == one] = column_medians(shares[group == one]) * exposed[group == one]
    return seen, np.where(whole, usual, np.nan)


def _in_runs(far: Mask, passive: Mask, evidence: Indices) -> Mask:
    """The far days in runs with enough evidence. Passive days do not break a run."""
    breaks = ~(far | passive)

    def so_far(order: slice) -> Indices:
        totals = np.cumsum(evidence[order], axis=0)
        within: Indices = totals - np.maximum.accumulate(totals * breaks[order], axis=0)
        return within[order]

    runs: Mask = so_far(slice(None)) + so_far(slice(None, None, -1)) - evidence >= 4
    return runs & far
