"""The detector's whole state, and the step that moves it on by one interval of one lane."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache

from pydantic import TypeAdapter

from tapshift.store.plans import Plan
from tapshift.stream.detection.episodes import Episode, Flag
from tapshift.stream.detection.excuses import Excuses
from tapshift.stream.detection.grouping import Grouping
from tapshift.stream.detection.monitor import Monitor
from tapshift.stream.detection.outlook import Lane, Outlook
from tapshift.stream.detection.readings import Interval
from tapshift.stream.detection.silence import is_silent

_SHORT_BELOW = 0.8


@dataclass
class Detector:
    """A monitor for each lane, and the open episodes. A new lane is judged from `cursor` on."""

    cursor: datetime
    monitors: dict[str, Monitor] = field(default_factory=dict)
    episodes: list[Episode] = field(default_factory=list)
    rejects_accepted: bool = False  # Then they are no news until the feed has been sound again.

    @classmethod
    def from_json(cls, document: str) -> "Detector":
        return _adapter().validate_json(document)

    def to_json(self) -> str:
        return _adapter().dump_json(self).decode()

    @property
    def judged_until(self) -> datetime:
        return min((monitor.cursor for monitor in self.monitors.values()), default=self.cursor)

    def cursor_of(self, lane: Lane) -> datetime:
        return self.monitors[lane.name].cursor if lane.name in self.monitors else self.cursor

    def standing(self) -> Iterable[Flag]:
        return (flag for episode in self.episodes for flag in episode.flags if not flag.ending)

    def pass_over(self, until: datetime, but: Iterable[Lane] = ()) -> None:
        """Give up on the intervals before a time, in all lanes but some."""
        spared = {lane.name for lane in but}
        if spared <= self.monitors.keys():
            self.cursor = max(self.cursor, until)
        for name in self.monitors.keys() - spared:
            self.monitors[name].cursor = max(self.monitors[name].cursor, until)

    def begin(self, outlook: Outlook) -> None:
        """Take up an outlook's lanes. A flagged place follows its lane, if that has changed."""
        for lane in outlook.lanes:
            self.monitors.setdefault(lane.name, Monitor(self.cursor))
        for flag in self.standing():
            if flag.place:
                homes = (lane.name for lane in outlook.lanes if flag.place in lane.column_of)
                flag.lane = next(homes, flag.lane)

    def accept(self, chosen: Callable[[Episode], bool]) -> list[Episode]:
        """End the chosen episodes as the new normal, and return them."""
        for episode in filter(chosen, self.episodes):
            for flag in episode.flags:
                if flag.subject == "silence" and not flag.ending:
                    self.monitors[flag.lane].silence.accepted = True
                self.rejects_accepted |= flag.subject == "rejects" and not flag.ending
            episode.end("accepted")
        return self.sweep()

    def step(
        self,
        interval: Interval,
        now: datetime,
        plans: Sequence[Plan] = (),
        sensitivity: float = 1,
        *,
        fed: bool = True,
    ) -> list[Episode]:
        """Judge an interval at the time `now`. Return the episodes that opened, grew or ended.

        Unless the lane is `fed` live, an empty interval is a gap between files, and no fault.
        """
        outlook, lane = interval.outlook, interval.lane
        monitor = self.monitors[lane.name]
        monitor.follow(lane)
        if self._blind(interval) or (not fed and is_silent(lane, interval.row, interval.heard)):
            monitor.skip(interval)
            return []
        standing = [flag for flag in self.standing() if _lies_in(flag, lane)]
        for episode in self.episodes:
            if any(flag.lane == lane.name for flag in episode.flags):
                episode.updated_at = max(now, episode.updated_at)
        excuses = Excuses.of(plans, lane, outlook.geography, interval.start, interval.end)
        raised = monitor.judge(interval, standing, excuses, sensitivity)
        grouping = Grouping(outlook.geography, timedelta(minutes=outlook.minutes))
        grown = grouping.add(raised, self.episodes, now) if raised else []
        for episode in grown:
            episode.updated_at = max(now, episode.updated_at)
        return grown + self.sweep()

    def sweep(self) -> list[Episode]:
        """Remove the episodes that are over. A place that is still off will be flagged anew."""
        over = [episode for episode in self.episodes if episode.over]
        for episode in over:
            episode.end("released")
            self.episodes.remove(episode)
        return over

    def _blind(self, interval: Interval) -> bool:
        """Whether a fault of the feed, known from elsewhere, spoils this interval's counts."""
        lane = interval.lane
        short = interval.heard < _SHORT_BELOW * lane.whole.expected[interval.row, 0]
        return bool(short) and any(
            flag.since < interval.end
            and (interval.start < flag.until or not flag.ending)
            and (flag.subject == "rejects" or (flag.lane != lane.name and flag.lane in lane.modes))
            for episode in self.episodes
            if episode.kind == "feed"
            for flag in episode.flags
        )


def _lies_in(flag: Flag, lane: Lane) -> bool:
    return flag.lane == lane.name and (not flag.place or flag.place in lane.column_of)


@cache
def _adapter() -> TypeAdapter[Detector]:
    return TypeAdapter(Detector)
