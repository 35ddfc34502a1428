"""The newest counts beside what was expected of them."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from tapshift.arrays import Floats, Mask, Values
from tapshift.batch.baseline.expected import DAYS_TO_LEARN
from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, INSTANT
from tapshift.grid import Grid
from tapshift.places import PARTS, UNASSIGNED, UNLOCATED, Place
from tapshift.plans import Plan
from tapshift.stops import Stops
from tapshift.store.plans import read_plans
from tapshift.stream.detection.baseline import DayBaseline, ModeGroup
from tapshift.stream.detection.baselines import Baselines, days_to_learn_from
from tapshift.stream.detection.cusum import ALTERNATIVES, FALL, RISE
from tapshift.stream.detection.feed import look_back
from tapshift.stream.detection.graces import Graces
from tapshift.stream.detection.outages import Outage, Outages, riders_of
from tapshift.stream.detection.suppression import Suppression

_DEVIATIONS_FOR_NINE_IN_TEN = 1.645
_FIGURES: dict[str, Any] = dict.fromkeys(("observed", "expected"), pl.Float64)
_NETWORK = {"time": INSTANT, **_FIGURES, **dict.fromkeys(("lower", "upper", "unheard"), pl.Float64)}
_MODES = {"mode": pl.String, **_FIGURES, "state": pl.String}
_PLACES = {"place": pl.String, **_MODES, "score": pl.Float64, "counted": bool}
_IS_HEARD = pl.col("state").ne_missing("unknown")


@dataclass(frozen=True)
class Snapshot:
    """`network` has every interval of the `day`. The other frames sum the `window_minutes` that
    end at `as_of`, or sooner for a mode whose taps come late. Unless the data is `live`, the day is
    its newest, and the window all of it. While `learning`, nothing is expected.

    The sums leave out the intervals of `outages`, and `network` has the riders expected of the
    silent modes as `unheard`. A place's `state` is `unknown` while its outage lasts, `closed` if
    a plan closes it, and `planned` if one excuses the way in which it departs.
    """

    day: date | None
    live: bool
    as_of: datetime | None
    minutes: int
    window_minutes: int
    learning: str | None
    days_learned: int
    grace_seconds: dict[str, float]
    riders: int  # All of the day's entries, also those of intervals that are not over.
    outages: list[Outage]
    network: pl.DataFrame
    stops: pl.DataFrame
    modes: pl.DataFrame
    lines: pl.DataFrame
    routes: pl.DataFrame  # Those that are watched.


def snapshot(
    baselines: Baselines, graces: Graces, now: datetime, *, whole_day: bool = False
) -> Snapshot:
    """With `whole_day`, the newest day is taken to be over, however fresh its counts are."""
    history = baselines.history
    calendar, days, stops = history.calendar(), history.days(), history.stops()
    minutes, end = days.minutes(), days.end if days else now
    live = bool(days) and (bool(graces.by_mode) or now - end < look_back(minutes))
    live = live and not whole_day

    def judged_until(modes: tuple[str, ...]) -> datetime:
        due = now - graces.of(modes)
        return due if graces.is_live(modes) and minutes < DAY_MINUTES else min(due, end)

    soonest = max(judged_until((mode,)) for mode in [*graces.by_mode] or [UNASSIGNED])
    day = calendar.day_of(soonest - timedelta(minutes=minutes))
    baseline, learned = baselines.of(day), len(days_to_learn_from(days, day))
    groups, kinds = (baseline.groups, baseline.kinds) if baseline else ((), ())
    span = calendar.start_of(day), calendar.end_of(day)
    modes_heard = history.heard(["mode"], minutes, *span)
    edges = *modes_heard.intervals["time"], span[1]
    untils = [judged_until(group.modes) for group in groups] or [soonest]
    ends = [max(bisect_right(edges, until) - 1, 0) for until in untils]
    window = max(HOUR_MINUTES, minutes) if live else DAY_MINUTES
    length = window // minutes if live else len(edges)
    first = max(min(ends) - length, 0)
    read = edges[first], edges[max(*ends, first + 1)]
    heard = history.heard(sorted({*PARTS, *kinds}), minutes, *read)

    def rows(end: int) -> slice:
        return slice(max(end - length, 0), end)

    def observed(end: int) -> Grid:
        return heard.between(edges[rows(end).start], edges[end])

    windows = [
        _Window(group, rows(end), observed(end)) for group, end in zip(groups, ends, strict=False)
    ]
    with history.database.read() as reader:
        plans = [plan for plan in read_plans(reader) if plan.bears_on(*span)]
    outages, judged = Outages([], {}), []
    if baseline:
        riders = {one.group.name: one.riders(modes_heard) for one in windows}
        over = {one.group.name: one.rows.stop for one in windows}
        outages = Outages.of(baseline, riders, over, plans)
        judged = [one.judged(baseline, outages.unheard[one.group.name], plans) for one in windows]
    places = _with_others(judged, observed(max(ends)), stops)
    at_stops = _at_stops(places, stops)
    routes = places.filter(kind="route").select(*_FIGURES, "score", "state", route="id")
    by_mode = _summed(places.filter("counted"), "mode")
    if baseline and baseline.by_mode:  # Stops that modes share are split between them.
        by_mode = _modes(modes_heard, baseline.by_mode, rows(min(ends)), outages)
    modes = sorted({*graces.by_mode, *(mode for group in groups for mode in group.modes)})
    return Snapshot(
        day=day if days else None,
        live=live,
        as_of=edges[max(ends)] if days else None,
        minutes=minutes,
        window_minutes=window,
        learning=None if baseline else _learning(learned),
        days_learned=learned,
        grace_seconds={mode: graces.of((mode,)).total_seconds() for mode in modes},
        riders=int(np.nansum(modes_heard.values, dtype=np.float64)),
        outages=outages.listed,
        network=_network(modes_heard, groups, min(ends), outages).head(len(edges) if days else 0),
        stops=_finished(at_stops, "stop", "name", "lat", "lon", "mode"),
        modes=_finished(by_mode, "mode"),
        lines=_finished(_summed(at_stops.explode("line").drop_nulls("line"), "line"), "line"),
        routes=_finished(routes, "route"),
    )


def _learning(days: int) -> str:
    return (
        f"Still learning what is normal: it takes {DAYS_TO_LEARN} recent days of counts, "
        f"and there {'is' if days == 1 else 'are'} {days}."
    )


def _network(
    heard: Grid, groups: Sequence[ModeGroup], ended: int, outages: Outages
) -> pl.DataFrame:
    """Observed riders are null in the intervals that have not `ended` for every mode, and in
    those in which no mode was heard."""
    observed = heard.values.sum(axis=1, dtype=np.float64)
    observed[ended:] = np.nan
    unheard = np.zeros(len(observed))
    for group in groups:
        unheard += outages.unheard[group.name] * group.whole.expected[:, 0]
    if groups:
        observed[np.all(list(outages.unheard.values()), axis=0)] = np.nan
    wholes, unknown = [group.whole for group in groups], np.full((len(observed), 1), np.nan)
    expected, below, above = (
        np.hstack(figures or [unknown]).sum(axis=1, dtype=np.float64)
        for figures in (
            [whole.expected for whole in wholes],
            [whole.expected * whole.below for whole in wholes],
            [whole.expected * whole.above for whole in wholes],
        )
    )
    below, above = _DEVIATIONS_FOR_NINE_IN_TEN * np.sqrt([below, above])
    bands = expected, np.maximum(expected - below, 0), expected + above, unheard
    columns = [heard.intervals["time"], observed, *(band.round(1) for band in bands)]
    return pl.DataFrame(dict(zip(_NETWORK, columns, strict=True)), _NETWORK, nan_to_null=True)


@dataclass(frozen=True)
class _Window:
    """A group's newest intervals, as `rows` of its day, with what was `heard` in them."""

    group: ModeGroup
    rows: slice
    heard: Grid

    def riders(self, by_mode: Grid) -> Floats:
        """Over the day. Within the window, the places tell better than the modes do."""
        group, riders = self.group, riders_of(self.group, by_mode)
        counts, expected = self.heard.at(group.places), group.each.expected[self.rows]
        riders[self.rows] = list(map(group.heard, counts, expected))
        return riders

    def judged(self, baseline: DayBaseline, unheard: Mask, plans: Sequence[Plan]) -> pl.DataFrame:
        """An unknown count is left out, with what was expected of it."""
        group, rows = self.group, self.rows
        counts, is_out = _heard(self.heard.at(group.places), unheard[rows])
        observed = np.nansum(counts, axis=0)
        expected = group.each.expected[rows] * np.isfinite(counts)
        gap = observed - expected.sum(axis=0)
        spread = np.where(gap < 0, group.each.below[rows], group.each.above[rows])
        score = gap / np.sqrt((expected * spread).sum(axis=0) + 1)
        score = np.where(group.judged & (not is_out), score, np.nan)
        state = "unknown" if is_out else self._planned(baseline, plans, gap) if plans else None
        figures = observed, expected.sum(axis=0), state, score, group.counted
        columns = dict(zip(_PLACES, (group.places, group.name, *figures), strict=True))
        return pl.DataFrame(columns, _PLACES, nan_to_null=True)

    def _planned(
        self, baseline: DayBaseline, plans: Sequence[Plan], gap: Floats
    ) -> list[str | None]:
        span = baseline.edges[self.rows.start], baseline.edges[self.rows.stop]
        held = Suppression.of(plans, self.group, baseline.geography, *span).places
        excused = np.where(gap < 0, *(held[ALTERNATIVES.index(side)] for side in (FALL, RISE)))
        shut = {
            place
            for plan in plans
            if plan.kind == "closure" and plan.start < span[1] <= plan.end
            for place in plan.places or self.group.places
        }
        return [
            "closed" if place in shut else "planned" if is_excused else None
            for place, is_excused in zip(self.group.places, excused, strict=True)
        ]


def _heard(counts: Values, unheard: Mask) -> tuple[Values, bool]:
    """The counts without an outage that is over, and whether one goes on. Then they stay whole,
    so that the figures show what is missing."""
    if is_out := bool(unheard[-1:].any()):
        return counts, is_out
    return np.where(unheard[:, None], np.nan, counts), is_out


def _modes(heard: Grid, expected: Grid, rows: slice, outages: Outages) -> pl.DataFrame:
    figures, never = [], np.zeros(len(heard.values), np.bool_)
    for text in sorted({*heard.stops, *expected.stops}):
        mode, usual = Place.parse(text).id, expected.at([text])[rows]
        counts, is_out = _heard(heard.at([text])[rows], outages.unheard.get(mode, never)[rows])
        sums = np.nansum(counts), np.nansum(usual * np.isfinite(counts))
        figures.append((mode, *map(float, sums), "unknown" if is_out else None))
    return pl.DataFrame(figures, _MODES, orient="row")


def _with_others(judged: list[pl.DataFrame], heard: Grid, stops: Stops) -> pl.DataFrame:
    """Add the parts that have riders but no baseline yet, and give each place's `kind` and `id`."""
    places = pl.concat([pl.DataFrame(schema=_PLACES), *judged])
    known = {Place.parse(place) for place in places.filter("counted")["place"]}
    modes = dict(stops.frame.select("stop", "mode").drop_nulls().iter_rows())
    others = [
        (text, modes.get(text, UNASSIGNED), riders, None, None, None, True)
        for text, riders in zip(heard.stops, np.nansum(heard.values, axis=0).tolist(), strict=True)
        if riders > 0 and (place := Place.parse(text)).kind in PARTS and place not in known
        if place.kind == "stop" or Place("route", place.id) not in known
    ]
    places = pl.concat([places, pl.DataFrame(others, _PLACES, orient="row")])
    parsed = [tuple(Place.parse(place)) for place in places["place"]]
    return places.hstack(pl.DataFrame(parsed, {"kind": str, "id": str}, orient="row"))


def _at_stops(places: pl.DataFrame, stops: Stops) -> pl.DataFrame:
    """Every rider once: at a stop, or in one row for all those without."""
    is_stop, places = pl.col("kind") == "stop", places.filter("counted")
    unlocated = places.filter(~is_stop).with_columns(id=pl.lit(UNLOCATED))
    mode = "+".join(unlocated["mode"].unique().sort())
    unlocated = _summed(unlocated, "id").with_columns(mode=pl.lit(mode))
    rows = pl.concat([places.filter(is_stop), unlocated], how="diagonal").rename({"id": "stop"})
    rows = rows.join(stops.frame.select("stop", "name", "lat", "lon", line="lines"), "stop", "left")
    return rows.with_columns(pl.col("name").fill_null(pl.col("stop")))


def _summed(places: pl.DataFrame, by: str) -> pl.DataFrame:
    """Of the places that are heard, if any are."""
    places = places.filter(_IS_HEARD | ~_IS_HEARD.any().over(by))
    return places.group_by(by).agg(
        pl.sum("observed"),
        expected=pl.when(pl.col("expected").is_not_null().any()).then(pl.sum("expected")),
        state=pl.when(pl.col("state").n_unique() == 1).then(pl.col("state").first()),
    )


def _finished(places: pl.DataFrame, *names: str) -> pl.DataFrame:
    observed, expected = pl.col("observed"), pl.col("expected")
    deviation = pl.when(expected >= 1, _IS_HEARD).then(observed / expected - 1).round(3)
    score = [pl.col("score").round(1)] if "score" in places.columns else []
    figures = observed, expected.round(1), deviation.alias("deviation"), *score, pl.col("state")
    return places.select(*names, *figures).sort(names[0])
