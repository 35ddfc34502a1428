"""The intervals of a day in which a mode's feed was not heard, so that its riders are unknown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from tapshift.arrays import TINY, Floats, Mask
from tapshift.calendar import DAY_MINUTES
from tapshift.coverage import SILENT_SHARE
from tapshift.grid import Grid
from tapshift.places import UNASSIGNED, Place
from tapshift.plans import Plan
from tapshift.stream.detection.baseline import DayBaseline, ModeGroup
from tapshift.stream.detection.cusum import COLLAPSE
from tapshift.stream.detection.silence import is_night
from tapshift.stream.detection.suppression import Suppression

# An interval beside an outage with less of its riders than this was cut short by it. Higher would
# blank five sound minutes more often; lower would leave a dent in the hour's sums.
_WHOLE_SHARE = 0.85


@dataclass(frozen=True)
class Outage:
    modes: tuple[str, ...]  # None are named if it is the whole feed's.
    since: datetime
    until: datetime | None  # None while it lasts.


@dataclass(frozen=True)
class Outages:
    """`unheard` marks, by a group's name, the intervals that its outages spoil."""

    listed: list[Outage]
    unheard: dict[str, Mask]

    @classmethod
    def of(
        cls,
        baseline: DayBaseline,
        heard: Mapping[str, Floats],
        ends: Mapping[str, int],
        plans: Sequence[Plan],
    ) -> "Outages":
        """From each group's riders in every interval, of which the first `ends` are over."""
        edges, networks = baseline.edges, [one for one in baseline.groups if one.is_network]
        own = {group.name: np.zeros(len(edges) - 1, np.bool_) for group in baseline.groups}
        modes_by_span: dict[tuple[datetime, datetime | None], list[ModeGroup]] = {}
        for group in networks:
            riders, end = heard[group.name], ends[group.name]
            for first, last in _silent_runs(baseline, group, riders[:end], plans):
                lasts = last == end and _is_silent(riders[end:], _expected(group)[end:]).all()
                span = edges[first], None if lasts else edges[last]
                modes_by_span.setdefault(span, []).append(group)
                if baseline.minutes < DAY_MINUTES:
                    short = riders < _WHOLE_SHARE * _expected(group)
                    first -= bool(first and short[first - 1])
                    last += bool(last < end and short[last])
                own[group.name][first:last] = True
        listed = [
            Outage(() if len(groups) == len(networks) else _modes(groups), *span)
            for span, groups in sorted(modes_by_span.items(), key=lambda item: item[0][0])
        ]
        # A stop that modes share is short of riders while any of them is silent.
        unheard = {
            group.name: np.any(
                [own[name] for name in (group.name, *group.modes) if name in own], axis=0
            )
            for group in baseline.groups
        }
        return cls(listed, unheard)


def riders_of(group: ModeGroup, by_mode: Grid) -> Floats:
    """At least the group's riders in each interval: those without a mode may be anybody's."""
    modes = [str(Place("mode", mode)) for mode in {*group.modes, UNASSIGNED}]
    counts = by_mode.values if UNASSIGNED in group.modes else by_mode.at(modes)
    return np.asarray(counts.sum(axis=1, dtype=np.float64))


def _silent_runs(
    baseline: DayBaseline, group: ModeGroup, riders: Floats, plans: Sequence[Plan]
) -> list[tuple[int, int]]:
    """The first interval of each run that neither chance, the night nor a plan explains, and the
    one after its last."""
    whole, edges = group.whole, baseline.edges
    silent = _is_silent(riders, _expected(group)[: len(riders)])
    closures = [plan for plan in plans if plan.kind == "closure"]
    for row in np.flatnonzero(silent) if closures else ():
        silent[row] = not Suppression.of(
            closures, group, baseline.geography, edges[row], edges[row + 1]
        ).silence
    surprise = np.where(is_night(group), 0, whole.floor[:, 0] / (whole.below[:, 0] + TINY))
    runs = np.flatnonzero(np.diff(silent, prepend=False, append=False)).reshape(-1, 2).tolist()
    return [(a, b) for a, b in runs if surprise[a:b].sum() >= COLLAPSE.threshold]


def _expected(group: ModeGroup) -> Floats:
    return group.whole.expected[:, 0].astype(np.float64)


def _is_silent(riders: Floats, expected: Floats) -> Mask:
    return np.asarray(riders <= SILENT_SHARE * expected)


def _modes(groups: Sequence[ModeGroup]) -> tuple[str, ...]:
    return tuple(sorted({mode for group in groups for mode in group.modes}))
