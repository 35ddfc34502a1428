"""One lane, interval by interval: is its feed alive, has its level moved, has any place?"""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import numpy as np

from tapshift.calendar import DAY_MINUTES
from tapshift.stream.detection.episodes import Flag, Subject
from tapshift.stream.detection.evidence import (
    ALTERNATIVES,
    COLLAPSE,
    DOWN,
    SIGNS,
    UP,
    Evidence,
    Reading,
    caps,
)
from tapshift.stream.detection.excuses import Excuses
from tapshift.stream.detection.level import common_level
from tapshift.stream.detection.outlook import Flags, Lane, Values
from tapshift.stream.detection.readings import Interval
from tapshift.stream.detection.silence import Silence, is_silent

_SIGN_OF = {"down": DOWN, "up": UP}
_SUSPECT = 0.3  # With this much evidence of a collapse, a place has no say in the level.

# The longer a change has lasted, the longer it must be gone, so that one good hour ends nothing.
_CALM_SHARE_OF_AGE = 1 / 6
_CALM_AFTER_COLLAPSE = timedelta(minutes=25)
_SHORTEST_CALM = timedelta(minutes=55)
_LONGEST_CALM = timedelta(hours=4)


@dataclass
class Monitor:
    """All that is remembered of a lane. Its intervals have been judged up to `cursor`."""

    cursor: datetime
    places: tuple[str, ...] = ()
    each: Evidence = field(default_factory=lambda: Evidence.none(0))
    whole: Evidence = field(default_factory=lambda: Evidence.none(1))
    silence: Silence = field(default_factory=Silence)

    def follow(self, lane: Lane) -> None:
        """Line the evidence up with the lane's places, which may differ from yesterday's."""
        if lane.places is not self.places and lane.places != self.places:
            column_of = {place: column for column, place in enumerate(self.places)}
            sources = np.array([column_of.get(place, -1) for place in lane.places])
            self.each = self.each.moved(sources) if self.places else Evidence.none(len(sources))
        self.places = lane.places

    def skip(self, interval: Interval) -> None:
        """Pass over an interval whose counts cannot be trusted. The one before it was probably
        cut short, so what it showed is dropped too."""
        self.each.sums[:] = self.whole.sums[:] = 0
        self.cursor = interval.end

    def judge(
        self, interval: Interval, standing: list[Flag], excuses: Excuses, sensitivity: float
    ) -> list[Flag]:
        """Bring the lane's `standing` flags up to date, and return the new ones."""
        if interval.row == 0:
            self.each.tilt[:] = 0
        self.cursor = interval.end
        unheard = [flag for flag in standing if flag.subject == "silence"]
        if is_silent(interval.lane, interval.row, interval.heard) and not excuses.silence:
            return self._silent(interval, unheard)
        self.silence = Silence()
        for flag in unheard:
            flag.ending = "planned" if excuses.silence else "recovered"
        if unheard and interval.outlook.minutes < DAY_MINUTES:
            return []  # The feed came back part of the way through.
        return self._heard(interval, standing, excuses, sensitivity)

    def _silent(self, interval: Interval, unheard: list[Flag]) -> list[Flag]:
        lane, row = interval.lane, interval.row
        if lane.whole.expected[row, 0] >= COLLAPSE.threshold:
            self.skip(interval)
        for flag in unheard:
            expected = float(lane.whole.expected[row, 0])
            flag.extend(interval.heard, expected, interval.end, still_off=True)
        if unheard:
            return []
        run = self.silence.extend(lane, row, interval.heard, interval.start, interval.end)
        if run:
            self.silence = Silence()
        return [run] if run else []

    def _heard(
        self, interval: Interval, standing: list[Flag], excuses: Excuses, sensitivity: float
    ) -> list[Flag]:
        lane, minutes = interval.lane, interval.outlook.minutes
        places = {lane.column_of[flag.place]: flag for flag in standing if flag.place}
        steady = ~excuses.places[ALTERNATIVES.index(COLLAPSE)] & lane.learned
        steady[list(places)] = False
        usable = steady & lane.counted & (self.each.sums[ALTERNATIVES.index(COLLAPSE)] < _SUSPECT)
        level = common_level(interval.observed, interval.expected, usable).item()

        reading = interval.of_places(level, self.each.tilt, usable)
        each = _Trial("place", self.each, reading, interval, places)
        raised = each.hold(caps(minutes), excuses.places, lane.learned, sensitivity)
        self.each.tilt = np.where(steady, interval.tilted(level, self.each.tilt), self.each.tilt)

        # One interval at a low level may be the feed stopping, so it takes two, unless it is a day.
        cap = np.minimum(caps(minutes).min(), 1 if minutes == DAY_MINUTES else 0.6)
        levels = dict(enumerate(flag for flag in standing if flag.subject == "level"))
        whole = _Trial("level", self.whole, interval.of_level(level), interval, levels)
        excused = np.full((len(ALTERNATIVES), 1), excuses.level)
        return whole.hold(cap, excused, np.array([True]), sensitivity) + raised


@dataclass(frozen=True)
class _Trial:
    """A reading put to the evidence. `standing` holds the flags already up, by column."""

    subject: Subject
    evidence: Evidence
    reading: Reading
    interval: Interval
    standing: dict[int, Flag]

    def hold(self, cap: Values, excused: Flags, judged: Flags, sensitivity: float) -> list[Flag]:
        allowed = ~excused & judged
        for column, flag in self.standing.items():
            same_way = _SIGN_OF[flag.direction] == SIGNS
            allowed[same_way, column] = False
            if excused[same_way, column].all():
                flag.ending = "planned"
        if self.standing:
            self._review(sensitivity)
        self.evidence.fade(self.interval.outlook.minutes)
        proved = self.evidence.accuse(self.reading, cap, allowed, sensitivity)
        columns = np.flatnonzero(proved.any(axis=0)).tolist()
        return [self._raise(column, proved[:, column]) for column in columns]

    def _review(self, sensitivity: float) -> None:
        columns, flags = np.array(list(self.standing)), self.standing.values()
        signs = np.array([_SIGN_OF[flag.direction] for flag in flags], np.float64)
        recovery = self.evidence.acquit(self.reading, columns, signs, sensitivity)
        figures = self.reading.observed[columns].tolist(), self.reading.expected[columns].tolist()
        for flag, back, observed, expected in zip(flags, recovery, *figures, strict=True):
            flag.extend(observed, expected, self.interval.end, still_off=back == 0)
            if back == 1 and self.interval.end - flag.until >= self._calm_needed(flag):
                flag.ending = flag.ending or "recovered"

    def _calm_needed(self, flag: Flag) -> timedelta:
        two_intervals = 2 * timedelta(minutes=self.interval.outlook.minutes)
        shortest = _CALM_AFTER_COLLAPSE if flag.collapsed else max(_SHORTEST_CALM, two_intervals)
        calm = max((flag.until - flag.since) * _CALM_SHARE_OF_AGE, shortest)
        return min(calm, max(_LONGEST_CALM, two_intervals))

    def _raise(self, column: int, proved: Flags) -> Flag:
        evidence, lane, end = self.evidence, self.interval.lane, self.interval.end
        run = int(proved.argmax()), column
        if column in self.standing:  # It has swung the other way.
            self.standing[column].ending = "recovered"
        flag = Flag(
            self.subject,
            lane.name,
            lane.places[column] if self.subject == "place" else "",
            "down" if SIGNS[run[0]] == DOWN else "up",
            since=datetime.fromtimestamp(evidence.since[run], UTC),
            detected_at=end,
            until=end,
            observed=float(evidence.observed[run]),
            expected=float(evidence.expected[run]),
        )
        evidence.sums[:, column] = evidence.recovery[column] = 0
        return flag
