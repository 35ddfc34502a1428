"""The newest counts beside what was expected of them."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, INSTANT
from tapshift.places import UNASSIGNED
from tapshift.service.detection.counts import aligned, read_grid
from tapshift.service.detection.expectations import DAYS_TO_LEARN, window_before
from tapshift.service.detection.feeds import Graces
from tapshift.service.detection.outlooks import (
    days_to_learn_from,
    interval_minutes,
    shared_outlooks,
)
from tapshift.service.detection.places import is_pool
from tapshift.service.detection.schedule import data_ends, look_back
from tapshift.service.workspace import Workspace
from tapshift.store.history import History
from tapshift.stream.detection.outlook import Lane, Outlook

_DEVIATIONS_FOR_NINE_IN_TEN = 1.645
_FIGURES: dict[str, Any] = dict.fromkeys(("observed", "expected"), pl.Float64)
_NETWORK = {"time": INSTANT, **_FIGURES, "lower": pl.Float64, "upper": pl.Float64}
_STOPS = {"stop": pl.String, "mode": pl.String, **_FIGURES, "score": pl.Float64}


@dataclass(frozen=True)
class Snapshot:
    """`network` has every interval of the `day`. The other frames sum the `window_minutes` that
    end at `as_of`, or sooner for a mode whose taps come late. Unless the data is `live`, the day is
    its newest, and the window all of it. While `learning`, nothing is expected."""

    day: date | None
    live: bool
    as_of: datetime | None
    minutes: int
    window_minutes: int
    learning: str | None
    days_learned: int
    grace_seconds: dict[str, float]
    network: pl.DataFrame
    stops: pl.DataFrame
    modes: pl.DataFrame
    lines: pl.DataFrame


def snapshot(workspace: Workspace) -> Snapshot:
    history, now = workspace.history, workspace.clock.now()
    calendar, days, graces = history.calendar(), history.days(), Graces.read(workspace)
    minutes = interval_minutes(days, date.max)
    end = data_ends(days, calendar) if days.height else now
    live = bool(days.height) and (bool(graces.by_mode) or now - end < look_back(minutes))

    def judged_until(modes: tuple[str, ...]) -> datetime:
        due = now - graces.of(modes)
        return due if graces.is_live(modes) and minutes < DAY_MINUTES else min(due, end)

    soonest = max(judged_until((mode,)) for mode in [*graces.by_mode] or [UNASSIGNED])
    day = calendar.day_of(soonest - timedelta(minutes=minutes))
    window = max(HOUR_MINUTES, minutes) if live else DAY_MINUTES
    outlook = shared_outlooks(workspace).of(workspace, days, day)
    learned = window_before(days_to_learn_from(days, day), day).height
    if outlook:
        ends = [_last_edge(outlook, judged_until(lane.modes)) for lane in outlook.lanes]
        as_of = outlook.edges[max(ends)]
        network = _network(history, outlook, outlook.edges[min(ends)])
        stops = _stops(history, outlook, ends, window // minutes)
    else:
        as_of = soonest
        network, stops = _unjudged(history, day, minutes, as_of, window)
    described = history.stops().frame
    stops = stops.join(described.select("stop", "name", "lat", "lon", "lines"), "stop", "left")
    stops = stops.with_columns(pl.col("name").fill_null(pl.col("stop"))).sort("stop")
    modes = {
        *graces.by_mode,
        *(mode for lane in (outlook.lanes if outlook else ()) for mode in lane.modes),
    }
    return Snapshot(
        day=day if days.height else None,
        live=live,
        as_of=as_of if days.height else None,
        minutes=minutes,
        window_minutes=window,
        learning=None if outlook else _learning(learned),
        days_learned=learned,
        grace_seconds={mode: graces.of((mode,)).total_seconds() for mode in sorted(modes)},
        network=network,
        stops=_with_deviation(stops).select(
            "stop", "name", "lat", "lon", "mode", *_FIGURES, "deviation", "score"
        ),
        modes=_summed(stops, "mode"),
        lines=_summed(stops.rename({"lines": "line"}).explode("line").drop_nulls("line"), "line"),
    )


def _learning(days: int) -> str:
    return (
        f"Still learning what is normal: it takes {DAYS_TO_LEARN} recent days of counts, "
        f"and there {'is' if days == 1 else 'are'} {days}."
    )


def _last_edge(outlook: Outlook, until: datetime) -> int:
    return max(bisect_right(outlook.edges, until) - 1, 0)


def _totals(history: History, minutes: int, times: pl.Series, until: datetime) -> pl.Series:
    """The network's entries in each interval, or null in those that have not ended."""
    sums = history.counts(None, minutes, start=times[0], end=until)
    sums = sums.group_by(history.calendar().floor(pl.col("time"), minutes)).agg(pl.sum("entries"))
    rows = times.to_frame("time").join(sums, "time", "left", maintain_order="left")
    entries = pl.col("entries").fill_null(0).cast(pl.Float64)
    return rows.select(pl.when(pl.col("time") < until).then(entries).alias("observed")).to_series()


def _network(history: History, outlook: Outlook, until: datetime) -> pl.DataFrame:
    times = pl.Series(outlook.edges[:-1], dtype=INSTANT)
    wholes = [lane.whole for lane in outlook.lanes]
    expected = np.sum([whole.expected[:, 0] for whole in wholes], axis=0, dtype=np.float64)
    below, above = (
        _DEVIATIONS_FOR_NINE_IN_TEN * np.sqrt(np.sum(variances, axis=0)[:, 0])
        for variances in (
            [whole.expected * whole.below for whole in wholes],
            [whole.expected * whole.above for whole in wholes],
        )
    )
    bands = expected, np.maximum(expected - below, 0), expected + above
    observed = _totals(history, outlook.minutes, times, until)
    columns = [times, observed, *((band / outlook.coverage).round(1) for band in bands)]
    return pl.DataFrame(dict(zip(_NETWORK, columns, strict=True)), _NETWORK)


def _stops(history: History, outlook: Outlook, ends: list[int], length: int) -> pl.DataFrame:
    first = max(min(ends) - length, 0)
    span = outlook.edges[first], outlook.edges[max(*ends, first + 1)]
    grid = read_grid(history, (), outlook.minutes, *span)

    def of_lane(lane: Lane, end: int) -> pl.DataFrame:
        rows = slice(max(end - length, 0), end)
        counts = grid.values[rows.start - first : end - first].sum(axis=0)
        observed, expected = aligned(counts, grid.stops, lane.places), lane.each.expected[rows]
        gap = observed - expected.sum(axis=0)
        spread = np.where(gap < 0, lane.each.below[rows], lane.each.above[rows])
        score = gap / np.sqrt((expected * spread).sum(axis=0) + 1)
        unlearned = np.where(lane.learned, 0, np.nan)
        columns = (
            lane.places,
            lane.name,
            observed,
            expected.sum(axis=0) + unlearned,
            score + unlearned,
        )
        frame = pl.DataFrame(dict(zip(_STOPS, columns, strict=True)), _STOPS, nan_to_null=True)
        return frame.filter(pl.Series([not is_pool(place) for place in lane.places]))

    lanes = pl.concat(of_lane(lane, end) for lane, end in zip(outlook.lanes, ends, strict=True))
    return lanes.with_columns(pl.col("expected", "score").round(1))


def _unjudged(
    history: History, day: date, minutes: int, until: datetime, window: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """What was observed, for a day of which nothing is expected yet."""
    calendar = history.calendar()
    network, stops = pl.DataFrame(schema=_NETWORK), pl.DataFrame(schema=_STOPS)
    if history.days().is_empty():
        return network, stops
    times = calendar.intervals(calendar.start_of(day), calendar.end_of(day), minutes)["time"]
    ended = times.filter(times <= until - timedelta(minutes=minutes))
    end = ended[-1] + timedelta(minutes=minutes) if len(ended) else times[0]
    totals = times.to_frame().with_columns(_totals(history, minutes, times, end))
    start = max(end - timedelta(minutes=window), times[0])
    sums = history.counts("stop", minutes, start=start, end=end).drop_nulls("place")
    sums = sums.group_by(stop="place").agg(observed=pl.sum("entries").cast(pl.Float64))
    sums = sums.join(history.stops().frame.select("stop", "mode"), "stop", "left")
    sums = sums.with_columns(pl.col("mode").fill_null(UNASSIGNED))
    return pl.concat([network, totals], how="diagonal"), pl.concat([stops, sums], how="diagonal")


def _with_deviation(places: pl.DataFrame) -> pl.DataFrame:
    observed, expected = pl.col("observed"), pl.col("expected")
    return places.with_columns(
        deviation=pl.when(expected >= 1).then(observed / expected - 1).round(3)
    )


def _summed(stops: pl.DataFrame, by: str) -> pl.DataFrame:
    """Stops that are still being learned are left out, unless all are."""
    judged = pl.col("expected").is_not_null()
    sums = stops.group_by(by).agg(
        pl.col("observed").filter(judged | ~judged.any()).sum(),
        expected=pl.when(judged.any()).then(pl.sum("expected")).round(1),
    )
    return _with_deviation(sums).sort(by)
