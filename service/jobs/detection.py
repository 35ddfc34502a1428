"""Judges each interval as it comes due, and keeps the incidents that follow."""

from datetime import date, datetime, timedelta

import polars as pl

from tapshift.calendar import DAY_MINUTES
from tapshift.incidents import Incident
from tapshift.periods import Period
from tapshift.service.detection.faults import check_late_taps, check_records
from tapshift.service.detection.feeds import Graces, Uptime, counted_until
from tapshift.service.detection.outlooks import interval_minutes, shared_outlooks
from tapshift.service.detection.schedule import Schedule, look_back
from tapshift.service.detection.sentences import Narrator
from tapshift.service.incidents.ledger import record
from tapshift.service.workspace import Workspace
from tapshift.store.detection import read_accepted_ids, read_detector, write_detector
from tapshift.store.plans import read_plans
from tapshift.stream.detection.detector import Detector
from tapshift.stream.detection.episodes import Episode
from tapshift.stream.detection.evidence import keenness
from tapshift.stream.detection.outlook import Outlook

_USUAL_DAYS = 28


class DetectionJob:
    name = "detection"
    every_seconds = 3.0

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._uptime = Uptime.beginning(workspace.clock.now())
        self._detector: Detector | None = None
        self._graces: tuple[datetime, Graces] | None = None
        self._recounted: datetime | None = None

    def run(self) -> bool:
        workspace = self._workspace
        now, days = workspace.clock.now(), workspace.history.days()
        uptime = self._uptime.until(now)
        # Taken, and put back only after success: a failed run starts again from what was saved.
        detector, self._detector = self._detector or self._load(days), None
        run = _Run(workspace, detector, days)
        minute = now.replace(second=0, microsecond=0)
        graces = self._read_graces(minute)
        live = workspace.history.horizon is None
        run.follow_users()
        if live:
            run.save(check_records(workspace, detector))
        if live and minute != self._recounted:
            run.recount()
            self._recounted = minute
        if not days.is_empty():
            until = counted_until(workspace, graces, uptime) if live else now
            run.catch_up(Schedule(workspace.history, graces, now, until, days["newest"][-1]))
        self._detector, self._uptime = detector, uptime
        return run.changed

    def _load(self, days: pl.DataFrame) -> Detector:
        with self._workspace.database.read() as reader:
            saved = read_detector(reader)
        start = self._workspace.clock.now() - look_back(interval_minutes(days, date.max))
        return Detector.from_json(saved) if saved else Detector(start)

    def _read_graces(self, minute: datetime) -> Graces:
        if not (self._graces and self._graces[0] == minute and self._graces[1].settled):
            self._graces = minute, Graces.read(self._workspace)
        return self._graces[1]


class _Run:
    """One catching up. Incidents and the state behind them are always saved together."""

    def __init__(self, workspace: Workspace, detector: Detector, days: pl.DataFrame) -> None:
        self._workspace, self._detector, self._days = workspace, detector, days
        self._calendar = workspace.history.calendar()
        self.changed = False

    def follow_users(self) -> None:
        """Let go of what users have accepted. The ledger has resolved it already."""
        if self._detector.episodes:
            with self._workspace.database.read() as reader:
                accepted = set(read_accepted_ids(reader))
            self.save(self._detector.accept(lambda episode: episode.id in accepted))

    def recount(self) -> None:
        if self._detector.episodes and (outlook := self._outlook(self._first_day())):
            self.save(check_late_taps(self._workspace, self._detector, outlook))

    def catch_up(self, schedule: Schedule) -> None:
        calendar, detector = self._calendar, self._detector
        minutes = interval_minutes(self._days, date.max)
        live = self._workspace.history.horizon is not None or bool(schedule.graces.by_mode)
        detector.pass_over(schedule.earliest(minutes, live=live))
        first, last = self._first_day(), calendar.day_of(schedule.counted_until)
        for day in Period(first, last).days() if first <= last else ():
            self._accept_lasting(calendar.start_of(day))
            outlook = self._outlook(day)
            if outlook:
                self._judge(outlook, schedule)
            history_ends = min(calendar.end_of(day), schedule.now - look_back(minutes))
            detector.pass_over(history_ends, but=outlook.lanes if outlook else ())

    def save(self, episodes: list[Episode]) -> None:
        if episodes:
            narrator = self._narrator(self._calendar.day_of(self._workspace.clock.now()))
            self._commit([narrator.incident(episode) for episode in episodes])

    def _accept_lasting(self, day_start: datetime) -> None:
        """Done as a day begins, so that the day's outlook takes in the new normal."""
        oldest = day_start - timedelta(days=self._workspace.settings.accept_after_days)
        lasting = self._detector.accept(lambda one: one.kind != "feed" and one.since <= oldest)
        for episode in lasting:
            episode.updated_at = max(day_start, episode.updated_at)
        self.save(lasting)

    def _judge(self, outlook: Outlook, schedule: Schedule) -> None:
        detector, workspace = self._detector, self._workspace
        steps = schedule.steps(detector, outlook)
        if not steps:
            return
        with workspace.history.database.read() as reader:
            plans = [plan for plan in read_plans(reader) if plan.end > outlook.edges[0]]
        narrator = self._narrator(outlook.day)
        sensitivity = workspace.settings.sensitivity * keenness(outlook.minutes)
        detector.begin(outlook)
        news = []
        for step in steps:
            changed = detector.step(step.interval, step.due, plans, sensitivity, fed=step.fed)
            news += [narrator.incident(episode) for episode in changed]
        current = (narrator.incident(episode) for episode in detector.episodes)
        self._commit(news + [incident for incident in current if incident not in news])

    def _commit(self, incidents: list[Incident]) -> None:
        with self._workspace.database.write() as transaction:
            for incident in incidents:
                record(self._workspace, transaction, incident)
            write_detector(transaction, self._detector.to_json())
        self.changed = True

    def _first_day(self) -> date:
        return self._calendar.day_of(self._detector.judged_until)

    def _outlook(self, day: date) -> Outlook | None:
        return shared_outlooks(self._workspace).of(self._workspace, self._days, day)

    def _narrator(self, day: date) -> Narrator:
        usual = self._days.filter(pl.col("day") < day).tail(_USUAL_DAYS)
        riders = usual.select(pl.col("riders").median()).item() or 0
        daily = interval_minutes(self._days, day) == DAY_MINUTES
        return Narrator(self._workspace.history.stops(), self._calendar, riders, daily)
