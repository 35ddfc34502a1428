"""One group of places in one interval: is its feed alive, has its level moved, has any place?"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

import numpy as np

from tapshift.arrays import Mask, Values
from tapshift.batch.baseline.level import common_level
from tapshift.calendar import DAY_MINUTES
from tapshift.stream.detection.baseline import ModeGroup
from tapshift.stream.detection.cusum import (
    ALTERNATIVES,
    COLLAPSE,
    DOWN,
    FALL,
    OF_THE_LEVEL,
    SIGNS,
    UP,
    Alternative,
    Cusum,
    Reading,
    alternatives,
    caps,
    level_caps,
)
from tapshift.stream.detection.episodes import CALM_AFTER_COLLAPSE, Flag, Subject
from tapshift.stream.detection.grouping import TOGETHER
from tapshift.stream.detection.readings import Interval
from tapshift.stream.detection.silence import Silence
from tapshift.stream.detection.suppression import Suppression

_SIGN_OF = {"down": DOWN, "up": UP}
_COLLAPSE = ALTERNATIVES.index(COLLAPSE)
# A flag stays up while riders are nearer this share of the reference than the reference itself.
_STILL_OFF, _STILL_SAGGING = 0.7, 0.88
_ALL_BUT = 0.95  # With more of a group's riders, a level's figures pass for those of all.
_SUSPECT = 0.3  # With this much evidence of a collapse, a place has no say in the level.

# The longer a change has lasted, the longer it must be gone, so that one good hour ends nothing.
_CALM_SHARE_OF_AGE = 1 / 6
_SHORTEST_CALM = timedelta(minutes=55)
_LONGEST_CALM = timedelta(hours=4)
_LONGEST_UNSEEN = timedelta(days=4)  # Outlasts a long weekend without service.
_NIGHT_BELOW = 0.2  # Of a place's mean rate. A last bus that is early closes no station.


@dataclass
class Monitor:
    """All that is remembered of a group. Its intervals have been judged up to `cursor`."""

    cursor: datetime
    places: tuple[str, ...] = ()
    each: Cusum = field(default_factory=lambda: Cusum.none(0))
    whole: Cusum = field(default_factory=lambda: Cusum.none(1))
    silence: Silence = field(default_factory=Silence)

    def follow(self, group: ModeGroup) -> None:
        """Line the sums up with the group's places, which may differ from yesterday's."""
        if group.places is not self.places and group.places != self.places:
            column_of = {place: column for column, place in enumerate(self.places)}
            sources = np.array([column_of.get(place, -1) for place in group.places])
            self.each = self.each.moved(sources) if self.places else Cusum.none(len(sources))
        self.places = group.places

    def skip(self, interval: Interval) -> None:
        """Pass over an interval whose counts cannot be trusted. The one before it was probably
        cut short, so what it showed is dropped too."""
        self.each.sums[:] = self.whole.sums[:] = 0
        self.cursor = interval.end

    def judge(
        self,
        interval: Interval,
        standing: list[Flag],
        apart: Collection[str],
        suppression: Suppression,
        sensitivity: float,
    ) -> list[Flag]:
        """Bring the group's `standing` flags up to date, and return the new ones. The places
        `apart` are in incidents of their own, and so have no part in one of the whole group."""
        if interval.row == 0:
            self.each.drift[:] = 0
        self.cursor = interval.end
        unheard = [flag for flag in standing if flag.subject == "silence"]
        if interval.is_silent and interval.group.is_network and not suppression.silence:
            return self._silent(interval, unheard)
        self.silence = Silence()
        for flag in unheard:
            flag.ending = "planned" if suppression.silence else "recovered"
        if unheard and interval.baseline.minutes < DAY_MINUTES:
            return []  # The feed came back part of the way through.
        return self._heard(interval, standing, apart, suppression, sensitivity)

    def _silent(self, interval: Interval, unheard: list[Flag]) -> list[Flag]:
        group, row = interval.group, interval.row
        if group.whole.expected[row, 0] >= COLLAPSE.threshold:
            self.skip(interval)
        for flag in unheard:
            expected = float(group.whole.expected[row, 0])
            flag.extend(interval.heard, expected, interval.end, still_off=True)
        if unheard:
            return []
        run = self.silence.extend(interval)
        if run:
            self.silence = Silence()
        return [run] if run else []

    def _heard(
        self,
        interval: Interval,
        standing: list[Flag],
        apart: Collection[str],
        suppression: Suppression,
        sensitivity: float,
    ) -> list[Flag]:
        group, minutes = interval.group, interval.baseline.minutes
        places = {group.column_of[flag.place]: flag for flag in standing if flag.place}
        steady = ~suppression.places[_COLLAPSE] & group.learned
        steady[list(places)] = False
        usable = steady & group.counted & (self.each.sums[_COLLAPSE] < _SUSPECT)
        level = common_level(interval.observed, interval.expected, usable & group.is_network).item()

        reading = interval.allowing(interval.of_places(level, self.each.drift, usable))
        reading = replace(reading, low=reading.low * suppression.left_open)
        known = {
            column: flag for column, flag in places.items() if np.isfinite(interval.counts[column])
        }
        each = _Trial("place", self.each, alternatives(minutes), reading, interval, known)
        raised = each.hold(
            caps(minutes),
            suppression.places,
            group.judged & np.isfinite(interval.counts),
            sensitivity,
        )
        if interval.explained is None:
            drifted = interval.drifted(level, self.each.drift)
            self.each.drift = np.where(steady, drifted, self.each.drift)
        if group.aspect != "entries":  # Entries tell of the whole network.
            return raised

        elsewhere = np.zeros_like(steady)
        elsewhere[[column for column, flag in places.items() if flag.place in apart]] = True
        reading = interval.allowing(interval.of_level(level, elsewhere), in_all=True)
        levels = dict(enumerate(flag for flag in standing if flag.subject == "level"))
        whole = _Trial("level", self.whole, OF_THE_LEVEL, reading, interval, levels)
        suppressed = np.full((len(ALTERNATIVES), 1), suppression.level)
        judged = np.array([group.is_network])
        moved = whole.hold(level_caps(minutes, reading), suppressed, judged, sensitivity)
        if reading.expected[0] < _ALL_BUT * group.whole.expected[interval.row, 0]:
            for flag in (*levels.values(), *moved):
                flag.in_part = True
        return moved + raised


@dataclass(frozen=True)
class _Trial:
    """A reading put to the sums. `standing` holds the flags already up, by column."""

    subject: Subject
    cusum: Cusum
    tests: Sequence[Alternative]
    reading: Reading
    interval: Interval
    standing: dict[int, Flag]

    def hold(self, cap: Values, suppressed: Mask, judged: Mask, sensitivity: float) -> list[Flag]:
        allowed, low = ~suppressed & judged, self.reading.low.copy()
        for column, flag in self.standing.items():
            same_way: Mask = np.equal(SIGNS, _SIGN_OF[flag.direction])
            if suppressed[same_way, column].all():
                flag.ending = "planned"
            if flag.place and flag.direction == "down" and not flag.collapsed:
                same_way[_COLLAPSE] = False  # A place that is down can still close.
                low[column] *= min(flag.observed / flag.expected, 1)
            allowed[same_way, column] = False
        if self.standing:
            self._review(sensitivity)
        self.cusum.fade(self.interval.baseline.minutes)
        reading = replace(self.reading, low=low)
        proved = self.cusum.update(reading, self.tests, cap, allowed, sensitivity)
        columns = np.flatnonzero(proved.any(axis=0)).tolist()
        flags = {column: self._flag(column, proved[:, column]) for column in columns}
        return [flag for column, flag in flags.items() if self._raise(column, flag)]

    def _review(self, sensitivity: float) -> None:
        columns, flags = np.array(list(self.standing)), self.standing.values()
        still_off = np.array(
            [
                (_STILL_SAGGING if _sags(one) else _STILL_OFF) ** -_SIGN_OF[one.direction]
                for one in flags
            ]
        )
        recovery = self.cusum.update_recovery(self.reading, columns, still_off, sensitivity)
        figures = self.reading.observed[columns].tolist(), self.reading.expected[columns].tolist()
        start, end = self.interval.start, self.interval.end
        for column, flag, back, observed, expected in zip(
            columns, flags, recovery, *figures, strict=True
        ):
            # With nobody expected and nobody there, a rise is neither over nor going on.
            unseen = flag.direction == "up" and observed <= expected
            flag.extend(observed, expected, end, still_off=back == 0 and not unseen)
            if (
                flag.place
                and expected > _NIGHT_BELOW * self.interval.group.each.expected[:, column].mean()
            ):
                for low in flag.empty, flag.nearly_empty:
                    low.extend(observed, expected, end - start)
            calm = self._calm_needed(flag) if back == 1 else _LONGEST_UNSEEN if unseen else None
            if calm and end - flag.until >= calm:
                flag.ending = flag.ending or "recovered"

    def _calm_needed(self, flag: Flag) -> timedelta:
        two_intervals = 2 * timedelta(minutes=self.interval.baseline.minutes)
        shortest = CALM_AFTER_COLLAPSE if flag.collapsed else max(_SHORTEST_CALM, two_intervals)
        if _sags(flag):
            shortest = _LONGEST_CALM  # A sag takes hours to show, and as long to be seen gone.
        calm = max((flag.until - flag.since) * _CALM_SHARE_OF_AGE, shortest)
        return min(calm, max(_LONGEST_CALM, two_intervals))

    def _flag(self, column: int, proved: Mask) -> Flag:
        cusum, group, end = self.cusum, self.interval.group, self.interval.end
        run = int(proved.argmax()), column
        flag = Flag(
            self.subject,
            group.name,
            group.places[column] if self.subject == "place" else "",
            "down" if SIGNS[run[0]] == DOWN else "up",
            since=datetime.fromtimestamp(cusum.since[run], UTC),
            detected_at=end,
            until=end,
            observed=float(cusum.observed[run]),
            expected=float(cusum.expected[run]),
            latest_observed=float(self.reading.observed[column]),
            latest_expected=float(self.reading.expected[column]),
            aspect=group.aspect,
            usual_error=self.interval.usual_error if self.subject == "level" else 0,
        )
        for low in flag.empty, flag.nearly_empty:
            low.extend(flag.observed, flag.expected, end - flag.since)
            if not low.minutes:  # It may have closed partway through the run.
                low.extend(flag.latest_observed, flag.latest_expected, end - self.interval.start)
        return flag

    def _raise(self, column: int, flag: Flag) -> bool:
        """Put a flag in the place of any that stands there, unless it only repeats that one."""
        earlier = self.standing.get(column)
        if earlier and earlier.direction != flag.direction:
            earlier.ending = "recovered"
        elif earlier:
            at_once = max(TOGETHER, timedelta(minutes=self.interval.baseline.minutes))
            if not flag.collapsed or flag.since - earlier.since <= at_once:
                return False
            earlier.give_way_to(flag)
        self.cusum.sums[:, column] = self.cusum.recovery[column] = 0
        return True


def _sags(flag: Flag) -> bool:
    return flag.subject == "level" and FALL.ratio * flag.expected < flag.observed < flag.expected
