"""One run of the detector: judge what has come due, and hand on the incidents that follow."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from typing import Protocol

import polars as pl

from tapshift.calendar import DAY_MINUTES
from tapshift.incidents import Incident, Severity
from tapshift.notices import Notice
from tapshift.periods import Period
from tapshift.places import UNASSIGNED
from tapshift.store.counts import FINE_MINUTES
from tapshift.store.database import Transaction
from tapshift.store.days import Days
from tapshift.store.detection import write_detector
from tapshift.stream.detection.baseline import DayBaseline
from tapshift.stream.detection.baselines import Baselines
from tapshift.stream.detection.causes import explain, is_suspended
from tapshift.stream.detection.cusum import keenness
from tapshift.stream.detection.detector import Detector
from tapshift.stream.detection.episodes import Episode
from tapshift.stream.detection.faults import check_late_taps, check_records
from tapshift.stream.detection.feed import Feed, look_back
from tapshift.stream.detection.openings import WholeDay
from tapshift.stream.detection.readings import Interval
from tapshift.stream.detection.schedule import due_steps
from tapshift.stream.detection.summary import Narrator


class Recorder(Protocol):
    """The life cycle that incidents of every kind share."""

    def record(self, incidents: Sequence[Incident], state: Callable[[Transaction], None]) -> None:
        """Store the incidents and the state behind them, together."""

    def accepted(self, ids: Collection[str], moment: datetime) -> set[str]:
        """Those that are the new normal by then: by a user's word, or by having lasted."""


@dataclass
class Runner:
    detector: Detector
    baselines: Baselines
    recorder: Recorder
    feed: Feed
    days: Days
    sensitivity: float
    notices: Collection[Notice] | None = None  # None if what riders are told is not known.
    changed: bool = field(default=False, init=False)
    _accepted_at: datetime | None = field(default=None, init=False)

    def run(self, *, recount: bool) -> bool:
        """Return whether anything changed. To `recount` is to look for taps that came late."""
        detector, feed, history = self.detector, self.feed, self.baselines.history
        self._save(detector.rewind(feed.now))
        if not self.days:
            self._check_records()
            return self.changed
        calendar = history.calendar()
        self._accept(calendar.start_of(self._first_day()))
        self._check_records()
        recount |= any(flag.subject == "silence" for flag in detector.standing())
        if feed.has_faults and recount and detector.episodes:
            for baselines in self.baselines, self.baselines.exits:
                self._save(check_late_taps(baselines, self._first_day(), detector, feed.now))
        minutes = self.days.minutes()
        detector.pass_over(feed.earliest(minutes))
        first, last = self._first_day(), calendar.day_of(feed.watermark)
        for day in Period(first, last).days() if first <= last else ():
            self._accept(calendar.start_of(day))  # So that the day's baseline takes it in.
            if feed.watermark - calendar.start_of(day) < timedelta(minutes=FINE_MINUTES):
                break  # None of its intervals can have ended.
            measures = self._baselines_of(day)
            if measures:
                self._judge(measures)
            if len(measures) == 1:
                self._save(detector.release_exits(feed.now))
            history_ends = min(calendar.end_of(day), feed.now - look_back(minutes))
            detector.pass_over(history_ends, [group for one in measures for group in one.watched])
        self._find_openings()
        self._save([one for one in detector.episodes if explain(one, self.notices, feed.now)])
        return self.changed

    def _baselines_of(self, day: date) -> list[DayBaseline]:
        """That of entries, and then any of exits, which shares its view of the network."""
        entries = self.baselines.of(day)
        if entries and (exits := self.baselines.exits.of(day)):
            return [entries, replace(exits, geography=entries.geography, mix=entries.mix)]
        return [entries] if entries else []

    def _find_openings(self) -> None:
        detector, calendar, grace = self.detector, self.days.coverage.calendar, self._grace()
        after = detector.last_whole_day or calendar.day_of(self.feed.watermark) - timedelta(days=2)
        after = max(after, calendar.day_of(self.feed.earliest(DAY_MINUTES)) - timedelta(days=1))
        today = calendar.day_of(max(self.feed.watermark, calendar.start_of(after)) - grace)
        days = self.days.frame
        for day in days.filter("whole", pl.col("day").is_between(after, today, "none"))["day"]:
            whole, now = WholeDay.read(self.baselines.history, day), calendar.end_of(day) + grace
            openings = [episode for episode in detector.episodes if episode.kind == "opening"]
            for episode in openings:
                whole.follow(episode, now)
            told = {flag.place for episode in openings for flag in episode.flags}
            if new := whole.opening(self.baselines, told, now):
                detector.episodes.append(new)
                openings.append(new)
            detector.last_whole_day = day
            detector.sweep()
            self._save(openings)

    def _grace(self) -> timedelta:
        return self.feed.graces.of((UNASSIGNED,))

    def _check_records(self) -> None:
        if self.feed.has_faults:
            with self.baselines.history.database.read() as reader:
                changed = check_records(reader, self.detector, self.feed.now)
            self._save(changed)

    def _accept(self, moment: datetime) -> None:
        """A change has lasted only as far as the counts go, whatever the clock says."""
        ids = [episode.id for episode in self.detector.episodes]
        if ids and moment != self._accepted_at:
            self._accepted_at = moment
            accepted = self.recorder.accepted(ids, min(moment, self.days.end + look_back(0)))
            self._save(self.detector.accept(accepted))

    def _judge(self, measures: Sequence[DayBaseline]) -> None:
        detector, history, baseline = self.detector, self.baselines.history, measures[0]
        steps = [step for one in measures for step in due_steps(history, self.feed, detector, one)]
        if not steps:
            return
        plans = [plan for plan in history.plans() if plan.end > baseline.edges[0]]
        narrator = self._narrator(baseline.day)
        sensitivity = self.sensitivity * keenness(baseline.minutes)
        for one in measures:
            detector.begin(one)
        news: list[Incident] = []
        grades: dict[str, Severity] = {}
        for step in sorted(steps, key=lambda step: step.due):
            fed = step.fed and not self._owes_no_taps(step.interval)
            changed = detector.step(step.interval, step.due, plans, sensitivity, fed=fed)
            # An incident keeps its highest severity, which must not depend on how often this runs.
            graded, grades = grades, {one.id: narrator.severity(one) for one in detector.episodes}
            regraded = (one for one in detector.episodes if grades[one.id] != graded.get(one.id))
            changed += [episode for episode in regraded if episode not in changed]
            for episode in changed:
                explain(episode, self.notices, self.feed.now)
            news += [narrator.incident(episode) for episode in changed]
        current = (narrator.incident(episode) for episode in detector.episodes)
        self._commit(news + [incident for incident in current if incident not in news])

    def _owes_no_taps(self, interval: Interval) -> bool:
        """Whether its silence was announced before it became an incident."""
        group = interval.group
        return is_suspended(group.modes, self.notices, interval.start, interval.end) and not any(
            flag.subject == "silence" and flag.key == group.key for flag in self.detector.standing()
        )

    def _save(self, episodes: list[Episode]) -> None:
        if episodes:
            narrator = self._narrator(self.days.coverage.calendar.day_of(self.feed.now))
            self._commit([narrator.incident(episode) for episode in episodes])

    def _commit(self, incidents: list[Incident]) -> None:
        self.recorder.record(incidents, lambda into: write_detector(into, self.detector.to_json()))
        self.changed = True

    def _first_day(self) -> date:
        return self.days.coverage.calendar.day_of(self.detector.judged_until)

    def _narrator(self, day: date) -> Narrator:
        days, stops = self.days, self.baselines.history.stops()
        daily = days.minutes(day) == DAY_MINUTES
        return Narrator(stops, days.coverage.calendar, days.usual_entries(day), daily)
