"""Runs the detector on each beat, live or in a replay."""

from datetime import datetime

from tapshift.service.incidents.lifecycle import Lifecycle
from tapshift.service.workspace import Workspace
from tapshift.store.days import Days
from tapshift.store.detection import read_detector
from tapshift.stream.detection.detector import Detector
from tapshift.stream.detection.feed import Feed, LiveFeed, Uptime, look_back, read_watermark
from tapshift.stream.detection.graces import Graces
from tapshift.stream.detection.runner import Runner


class DetectionJob:
    name = "detection"
    every_seconds = 3.0

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._uptime = Uptime.beginning(workspace.clock.now())
        self._detector: Detector | None = None
        self._graces = Graces()
        self._minute: datetime | None = None

    def run(self) -> bool:
        workspace = self._workspace
        now, days = workspace.clock.now(), workspace.history.days()
        uptime, minute = self._uptime.until(now), now.replace(second=0, microsecond=0)
        is_stale = minute != self._minute or not self._graces.settled
        if self._minute is None or (is_stale and not workspace.replaying):
            self._graces = workspace.graces()
        # Taken, and put back only after success: a failed run starts again from what was saved.
        detector, self._detector = self._detector or self._load(now, days), None
        feed, sensitivity = self._feed(now, days, uptime), workspace.settings.sensitivity
        runner = Runner(
            detector,
            workspace.baselines,
            Lifecycle(workspace),
            feed,
            days,
            sensitivity,
            workspace.noticeboard.at(now),
        )
        changed = runner.run(recount=minute != self._minute)
        self._detector, self._uptime, self._minute = detector, uptime, minute
        return changed

    def _load(self, now: datetime, days: Days) -> Detector:
        with self._workspace.database.read() as reader:
            saved = read_detector(reader)
        return Detector.from_json(saved) if saved else Detector(now - look_back(days.minutes()))

    def _feed(self, now: datetime, days: Days, uptime: Uptime) -> Feed:
        workspace = self._workspace
        if workspace.replaying:
            return Feed(self._graces, now, now)
        with workspace.database.read() as reader:
            watermark = read_watermark(reader, workspace.settings.topic, self._graces, uptime)
        watermark = min(workspace.pauses.since(now) or watermark, watermark)
        return LiveFeed(self._graces, now, watermark, days.frame["newest"][-1] if days else now)
