"""One group of places in one interval: is its feed alive, has its level moved, has any place?"""

from dataclasses import dataclass, field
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
    SIGNS,
    UP,
    Cusum,
    Reading,
    caps,
)
from tapshift.stream.detection.episodes import Flag, Subject
from tapshift.stream.detection.readings import Interval
from tapshift.stream.detection.silence import Silence
from tapshift.stream.detection.suppression import Suppression

_SIGN_OF = {"down": DOWN, "up": UP}
_SUSPECT = 0.3  # With this much evidence of a collapse, a place has no say in the level.

# The longer a change has lasted, the longer it must be gone, so that one good hour ends nothing.
_CALM_SHARE_OF_AGE = 1 / 6
_CALM_AFTER_COLLAPSE = timedelta(minutes=25)
_SHORTEST_CALM = timedelta(minutes=55)
_LONGEST_CALM = timedelta(hours=4)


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
        self, interval: Interval, standing: list[Flag], suppression: Suppression, sensitivity: float
    ) -> list[Flag]:
        """Bring the group's `standing` flags up to date, and return the new ones."""
        if interval.row == 0:
            self.each.drift[:] = 0
        self.cursor = interval.end
        unheard = [flag for flag in standing if flag.subject == "silence"]
        if interval.is_silent and not suppression.silence:
            return self._silent(interval, unheard)
        self.silence = Silence()
        for flag in unheard:
            flag.ending = "planned" if suppression.silence else "recovered"
        if unheard and interval.baseline.minutes < DAY_MINUTES:
            return []  # The feed came back part of the way through.
        return self._heard(interval, standing, suppression, sensitivity)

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
        self, interval: Interval, standing: list[Flag], suppression: Suppression, sensitivity: float
    ) -> list[Flag]:
        group, minutes = interval.group, interval.baseline.minutes
        places = {group.column_of[flag.place]: flag for flag in standing if flag.place}
        steady = ~suppression.places[ALTERNATIVES.index(COLLAPSE)] & group.learned
        steady[list(places)] = False
        usable = steady & group.counted & (self.each.sums[ALTERNATIVES.index(COLLAPSE)] < _SUSPECT)
        level = common_level(interval.observed, interval.expected, usable).item()

        reading = interval.of_places(level, self.each.drift, usable)
        each = _Trial("place", self.each, reading, interval, places)
        raised = each.hold(caps(minutes), suppression.places, group.judged, sensitivity)
        self.each.drift = np.where(
            steady, interval.drifted(level, self.each.drift), self.each.drift
        )

        # One interval at a low level may be the feed stopping, so it takes two, unless it is a day.
        cap = np.minimum(caps(minutes).min(), 1 if minutes == DAY_MINUTES else 0.6)
        levels = dict(enumerate(flag for flag in standing if flag.subject == "level"))
        whole = _Trial("level", self.whole, interval.of_level(level), interval, levels)
        suppressed = np.full((len(ALTERNATIVES), 1), suppression.level)
        return whole.hold(cap, suppressed, np.array([True]), sensitivity) + raised


@dataclass(frozen=True)
class _Trial:
    """A reading put to the sums. `standing` holds the flags already up, by column."""

    subject: Subject
    cusum: Cusum
    reading: Reading
    interval: Interval
    standing: dict[int, Flag]

    def hold(self, cap: Values, suppressed: Mask, judged: Mask, sensitivity: float) -> list[Flag]:
        allowed = ~suppressed & judged
        for column, flag in self.standing.items():
            same_way = _SIGN_OF[flag.direction] == SIGNS
            allowed[same_way, column] = False
            if suppressed[same_way, column].all():
                flag.ending = "planned"
        if self.standing:
            self._review(sensitivity)
        self.cusum.fade(self.interval.baseline.minutes)
        proved = self.cusum.update(self.reading, cap, allowed, sensitivity)
        columns = np.flatnonzero(proved.any(axis=0)).tolist()
        return [self._raise(column, proved[:, column]) for column in columns]

    def _review(self, sensitivity: float) -> None:
        columns, flags = np.array(list(self.standing)), self.standing.values()
        signs = np.array([_SIGN_OF[flag.direction] for flag in flags], np.float64)
        recovery = self.cusum.update_recovery(self.reading, columns, signs, sensitivity)
        figures = self.reading.observed[columns].tolist(), self.reading.expected[columns].tolist()
        for flag, back, observed, expected in zip(flags, recovery, *figures, strict=True):
            flag.extend(observed, expected, self.interval.end, still_off=back == 0)
            if back == 1 and self.interval.end - flag.until >= self._calm_needed(flag):
                flag.ending = flag.ending or "recovered"

    def _calm_needed(self, flag: Flag) -> timedelta:
        two_intervals = 2 * timedelta(minutes=self.interval.baseline.minutes)
        shortest = _CALM_AFTER_COLLAPSE if flag.collapsed else max(_SHORTEST_CALM, two_intervals)
        calm = max((flag.until - flag.since) * _CALM_SHARE_OF_AGE, shortest)
        return min(calm, max(_LONGEST_CALM, two_intervals))

    def _raise(self, column: int, proved: Mask) -> Flag:
        cusum, group, end = self.cusum, self.interval.group, self.interval.end
        run = int(proved.argmax()), column
        if column in self.standing:  # It has swung the other way.
            self.standing[column].ending = "recovered"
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
        )
        cusum.sums[:, column] = cusum.recovery[column] = 0
        return flag
