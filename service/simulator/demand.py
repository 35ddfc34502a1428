"""When the city travels: peaks, weekends, day-to-day chance, and staged disruptions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tapshift.calendar import HOUR_MINUTES, Calendar
from tapshift.service.simulator.city import lay_out

_SLOT_MINUTES = 5
_WEEK = np.array([0.96, 1.0, 1.01, 1.01, 1.03, 0.64, 0.48])  # Riders against a Tuesday's.
_SUNDAY = 6
_NO_SERVICE_HOURS = (1, 5)


@dataclass(frozen=True)
class Disruption:
    """Demand at these stops is multiplied by `factor` from `start`, until `end` or for good."""

    stops: Sequence[str]
    factor: float
    start: datetime
    end: datetime | None = None


@dataclass(frozen=True)
class Simulation:
    """The same arguments always give the same taps, however the time is cut into spans."""

    calendar: Calendar
    stops: int = 120
    riders_a_day: int = 400_000
    seed: int = 1
    disruptions: Sequence[Disruption] = ()

    @cached_property
    def layout(self) -> pl.DataFrame:
        return lay_out(self.stops, self.seed)

    def taps(self, start: datetime, end: datetime) -> pl.DataFrame:
        """A record for each tap in [start, end), in time order."""
        hours = [self._single_taps(slots) for slots in self._hours(start, end)]
        return pl.concat(hours).filter(_within(start, end))

    def grouped_taps(self, start: datetime, end: datetime) -> pl.DataFrame:
        """The same riders with a record for each stop and five minutes, which is far shorter.

        A group has the id of its first tap, so sending it after its taps counts nobody twice.
        """
        groups = pl.concat(self._groups(slots) for slots in self._hours(start, end))
        return self._records(groups.with_columns(rider=0)).filter(_within(start, end))

    def _hours(self, start: datetime, end: datetime) -> Iterator[pl.DataFrame]:
        hours = self.calendar.intervals(start, end, HOUR_MINUTES)["time"]
        slots = self.calendar.intervals(hours[0], hours[-1] + timedelta(hours=1), _SLOT_MINUTES)
        return slots.iter_slices(HOUR_MINUTES // _SLOT_MINUTES)

    def _groups(self, slots: pl.DataFrame) -> pl.DataFrame:
        rates = self._rates(slots)
        random = self._chance("riders", int(slots["time"][0].timestamp()))
        riders = random.poisson(rates * random.gamma(150, 1 / 150, rates.shape))  # Bunching.
        exits, slot, stop = np.nonzero(riders)
        return pl.DataFrame(
            {
                "time": slots["time"].gather(slot),
                "stop": stop,
                "exit": exits.astype(bool),
                "riders": riders[exits, slot, stop],
                "group": slots["time"].dt.epoch("s").to_numpy()[slot] // 60 * 2 * self.stops
                + exits * self.stops
                + stop,
            }
        )

    def _single_taps(self, slots: pl.DataFrame) -> pl.DataFrame:
        groups = self._groups(slots)
        taps = groups.with_columns(rider=pl.int_ranges("riders")).explode("rider")
        random = self._chance("moments", int(slots["time"][0].timestamp()))
        seconds = pl.lit(random.integers(0, _SLOT_MINUTES * 60, taps.height))
        taps = taps.with_columns(pl.col("time") + pl.duration(seconds=seconds))
        return self._records(taps.sort("time", maintain_order=True)).drop("riders")

    def _records(self, rows: pl.DataFrame) -> pl.DataFrame:
        stop = self.layout.select("stop", "line", "mode")[rows["stop"]]
        return rows.select(
            id=pl.concat_str(pl.lit(self.seed), "group", "rider", separator="-"),
            time=pl.col("time"),
            stop=stop["stop"],
            route=stop["line"],
            mode=stop["mode"],
            action=pl.when("exit").then(pl.lit("exit")).otherwise(pl.lit("entry")),
            riders=pl.col("riders"),
        )

    def _rates(self, slots: pl.DataFrame) -> NDArray[np.float64]:
        """Expected riders by [entry or exit, slot, stop], within one service day."""
        day = slots["day"][0]
        weekday = _SUNDAY if self.calendar.holiday(day) else day.weekday()
        random = self._chance("day", day.toordinal())
        level = self.riders_a_day * _WEEK[weekday] * random.lognormal(0, 0.02)
        daily = level * self.layout["share"].to_numpy() * random.lognormal(0, 0.025, self.stops)
        hour = (slots["minute"].to_numpy()[:, None] + _SLOT_MINUTES / 2) / HOUR_MINUTES
        central = self.layout["centrality"].to_numpy()
        gated = (self.layout["mode"] == "metro").to_numpy()
        # People leave the suburbs in the morning and the centre at night; exits mirror that.
        entries = _rhythm(hour, 1 - central, weekday)
        exits = _rhythm(hour - 0.3, central, weekday) * gated
        rates = np.stack([entries, exits]) * daily * _SLOT_MINUTES / HOUR_MINUTES
        return np.asarray(rates * self._staged(slots["time"]))

    def _staged(self, times: pl.Series) -> NDArray[np.float64]:
        factors = np.ones((len(times), self.stops))
        for staged in self.disruptions:
            if staged.start <= times[-1] and (staged.end is None or staged.end > times[0]):
                during = times.to_frame().select(_within(staged.start, staged.end)).to_series()
                where = self.layout["stop"].is_in(list(staged.stops))
                factors[np.ix_(during.to_numpy(), where.to_numpy())] *= staged.factor
        return factors

    def _chance(self, purpose: str, moment: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, moment, *purpose.encode()])


def _rhythm(
    hour: NDArray[np.float64], morning: NDArray[np.float64], weekday: int
) -> NDArray[np.float64]:
    """The share of a day's riders per hour, at stops that lean to the morning by `morning`."""

    def peak(centre: float, width: float) -> NDArray[np.float64]:
        distance = (hour - centre + 12) % 24 - 12
        return np.asarray(np.exp(-((distance / width) ** 2) / 2) / (width * np.sqrt(2 * np.pi)))

    commuting = 0.52 if weekday < _SUNDAY - 1 else 0.08
    commute = morning * peak(8.1, 1.0) + (1 - morning) * peak(17.8, 1.3)
    errands = 0.72 * peak(13.3, 3.6) + 0.28 * (morning * peak(17, 3) + (1 - morning) * peak(21, 2))
    running = (hour < _NO_SERVICE_HOURS[0]) | (hour >= _NO_SERVICE_HOURS[1])
    return np.asarray((commuting * commute + (1 - commuting) * errands) * running)


def _within(start: datetime, end: datetime | None) -> pl.Expr:
    second = pl.col("time").dt.epoch("us") / 1e6
    return second.is_between(start.timestamp(), end.timestamp() if end else float("inf"), "left")
