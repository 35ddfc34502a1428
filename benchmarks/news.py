"""What a replay of unaltered counts sent that was no news, and what it missed. It needs no labels.

A page is *old news* if its places, from its start until they were detected, had gone about as far
twice in the eight weeks before, or most of the way a year before. A collapse is always news.

A fall is *glaring* if a place takes under 40% of its least in the four weeks before, and 300 riders
fewer, over three hours or a day of daily counts; or if the network's day is a tenth under its least
from four weeks before to two after. Days at or beside holidays, and the year's turn, are left out.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl

DAY, WEEK = timedelta(days=1), timedelta(weeks=1)


@dataclass(frozen=True)
class Ledger:
    """Running sums by interval and place, so that the riders of any window are one subtraction."""

    start: datetime
    step: timedelta
    places: list
    sums: np.ndarray
    unusable: np.ndarray  # The running count of intervals that are special or have no data.

    @classmethod
    def of(cls, city, counts):
        if "stop" not in counts.columns:
            counts = counts.with_columns(stop="route:" + pl.col("route"))
        times = counts["time"].unique().sort()
        step, start = times.diff().min(), times.dt.truncate("1d").min()
        end = times.dt.truncate("1d").max() + DAY
        every = pl.datetime_range(start, end, step, closed="left", eager=True).to_frame("time")
        wide = counts.pivot("stop", index="time", values="count", aggregate_function="sum")
        every = every.cast(wide.select("time").schema)
        table = every.join(wide, "time", "left", maintain_order="left").fill_null(0).drop("time")
        riders = table.to_numpy().astype(np.int64)
        by_day = riders.sum(axis=1).reshape(-1, DAY // step).sum(axis=1)
        special = [_is_special(city, (start + n * DAY).date()) for n in range(len(by_day))]
        unusable = np.repeat(special | (by_day < 0.05 * np.median(by_day[by_day > 0])), DAY // step)
        sums = np.vstack([np.zeros_like(riders[:1]), riders.cumsum(axis=0)])
        return cls(start, step, table.columns, sums, np.append(0, unusable.cumsum()))

    def riders(self, start, end, weeks):
        """A row of places for each of the windows, so many `weeks` later, that can be used."""
        edges = np.array(
            [[(edge + n * WEEK - self.start) // self.step for edge in (start, end)] for n in weeks]
        )
        first, last = edges[(edges[:, 0] >= 0) & (edges[:, 1] < len(self.sums))].T
        return (self.sums[last] - self.sums[first])[self.unusable[first] == self.unusable[last]]


def _is_special(city, day):
    beside = any(city.calendar.holiday(day + n * DAY) for n in (-1, 0, 1))
    return beside or (day.month == 12 and day.day >= 22) or (day.month == 1 and day.day <= 2)


def _local(text):
    return datetime.fromisoformat(text).replace(tzinfo=None)


def is_old_news(ledger, incident):
    stops = [one for one in incident["stops"] if one["stop"] in ledger.places]
    if incident["kind"] == "network":
        places, until = ledger.places, incident["opened_at"]
        way = "up" if incident["observed"] > incident["expected"] else "down"
    elif stops:
        way = "down" if incident["kind"] == "drop" else stops[0]["direction"]
        stops = [one for one in stops if one["direction"] == way] or stops
        until = min(one["detected_at"] for one in stops)
        places = [one["stop"] for one in stops if one["detected_at"] == until]
    else:
        return False
    start, sign = _local(incident["since"]), 1 if way == "up" else -1
    end, columns = max(_local(until), start + ledger.step), np.isin(ledger.places, places)
    clear = -((start - end) // WEEK)  # The fewest weeks back at which windows do not overlap.

    def logs(week):
        spans = [week], range(week - clear - 7, week - clear + 1)
        own, before = (np.log1p(ledger.riders(start, end, one) @ columns) for one in spans)
        return (own[0], before) if len(own) and len(before) >= 3 else None

    if not (now := logs(0)) or (move := now[0] - np.median(now[1])) < np.log(0.15):
        return False
    as_far = (sign * (now[0] - now[1]) < np.log(1.1)).sum()
    then = (own - np.median(before) for own, before in filter(None, map(logs, (-51, -52, -53))))
    return as_far >= 2 or any(sign * (one - move * 2 / 3) >= 0 for one in then)


def glaring_falls(ledger, first, last):
    """By place and day, with None for the network: the first window in which it was glaring."""
    falls, block = {}, max(ledger.step, timedelta(hours=3))
    begins = datetime.combine(first, datetime.min.time())
    for start in pl.datetime_range(
        begins, begins + (last - first) + DAY, block, closed="left", eager=True
    ):
        own, before = (ledger.riders(start, start + block, one) for one in ([0], range(-4, 0)))
        if len(own) and len(before) >= 3:
            least = before.min(axis=0)
            for column in np.flatnonzero((own[0] < 0.4 * least) & (own[0] <= least - 300)):
                falls.setdefault((ledger.places[column], start.date()), (start, start + block))
        if not start.hour:
            weeks = [0], [-4, -3, -2, -1, 1, 2]
            own, around = (ledger.riders(start, start + DAY, one).sum(axis=1) for one in weeks)
            if len(own) and len(around) >= 4 and own[0] < 0.9 * around.min():
                falls[None, start.date()] = start, start + DAY
    return falls


def tells_of(incident, place, start, end):
    ended = _local(incident["resolved_at"]) if incident["resolved_at"] else end
    everywhere = (
        incident["kind"] in ("feed", "network") and incident["observed"] < incident["expected"]
    )
    named = any(one["stop"] == place and one["direction"] == "down" for one in incident["stops"])
    return _local(incident["since"]) < end and start <= ended and (everywhere or named)


def audit(city, counts, incidents, first, last):
    ledger = Ledger.of(city, counts)
    opened = [one for one in incidents if first <= _local(one["opened_at"]).date() <= last]
    pages = [one for one in opened if one["severity"] != "minor"]
    falls = glaring_falls(ledger, first, last)
    missed = [
        place
        for (place, _), window in falls.items()
        if not any(tells_of(one, place, *window) for one in incidents)
    ]
    days = sum(place is None for place, _ in falls)
    return {
        "incidents": len(opened),
        "pages": len(pages),
        "old news": sum(bool(is_old_news(ledger, one)) for one in pages),
        "stop-days missed": f"{len(missed) - missed.count(None)} of {len(falls) - days}",
        "network days missed": f"{missed.count(None)} of {days}",
    }
