"""The detector's whole state, and the step that moves it on by one interval of one group."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import cache

from pydantic import TypeAdapter

from tapshift.calendar import DAY_MINUTES
from tapshift.plans import Plan
from tapshift.stream.detection.baseline import DayBaseline, ModeGroup
from tapshift.stream.detection.episodes import Episode, Flag
from tapshift.stream.detection.grouping import Grouping
from tapshift.stream.detection.monitor import Monitor
from tapshift.stream.detection.readings import Interval
from tapshift.stream.detection.suppression import Suppression

_SHORT_BELOW = 0.8  # With more of its riders than this, a group is judged despite a broken feed.
_UPLOADS_WITHIN = timedelta(hours=36)  # A station that stamps its backlog anew does so by then.
_CLOCK_SLACK = timedelta(minutes=5)  # A smaller step back is soon made up.


@dataclass
class Detector:
    """A monitor for each group, and the open episodes. A new group is judged from `cursor` on."""

    cursor: datetime
    monitors: dict[str, Monitor] = field(default_factory=dict)
    episodes: list[Episode] = field(default_factory=list)
    shortfalls: list[Flag] = field(default_factory=list)  # Drops that have lately ended.
    last_whole_day: date | None = None  # The newest that was searched for openings.

    @classmethod
    def from_json(cls, document: str) -> "Detector":
        return _adapter().validate_json(document)

    def to_json(self) -> str:
        return _adapter().dump_json(self).decode()

    @property
    def judged_until(self) -> datetime:
        return min((monitor.cursor for monitor in self.monitors.values()), default=self.cursor)

    def cursor_of(self, group: ModeGroup) -> datetime:
        return self.monitors[group.key].cursor if group.key in self.monitors else self.cursor

    def standing(self) -> Iterable[Flag]:
        return (flag for episode in self.episodes for flag in episode.flags if not flag.ending)

    def pass_over(self, until: datetime, but: Iterable[ModeGroup] = ()) -> None:
        """Give up on the intervals before a time, in all groups but some."""
        spared = {group.key for group in but}
        if spared <= self.monitors.keys():
            self.cursor = max(self.cursor, until)
        for name in self.monitors.keys() - spared:
            self.monitors[name].cursor = max(self.monitors[name].cursor, until)

    def rewind(self, now: datetime) -> list[Episode]:
        """Undo what was judged by a clock that ran ahead. Return the episodes that this ends."""
        if (
            max([self.cursor, *(one.cursor for one in self.monitors.values())])
            <= now + _CLOCK_SLACK
        ):
            return []
        self.cursor = min(self.cursor, now)
        self.monitors = {name: Monitor(min(one.cursor, now)) for name, one in self.monitors.items()}
        for episode in self.episodes:
            episode.updated_at = min(episode.updated_at, max(now, episode.opened_at))
            if any(flag.subject == "silence" and flag.until > now for flag in episode.flags):
                episode.end("mistimed")
        return self.sweep()

    def begin(self, baseline: DayBaseline) -> None:
        """Take up a day's groups. A flagged place follows its group, if that has changed."""
        for group in baseline.watched:
            self.monitors.setdefault(group.key, Monitor(self.cursor))
        for flag in self.standing():
            if flag.subject == "place":
                alike = (group for group in baseline.watched if group.aspect == flag.aspect)
                homes = (group.name for group in alike if flag.place in group.column_of)
                flag.group = next(homes, flag.group)

    def release_exits(self, now: datetime) -> list[Episode]:
        """Stop following exits, once they have no baseline. Return the episodes that this ends."""
        for episode in self.episodes:
            for flag in episode.flags:
                if flag.aspect == "exits" and not flag.ending:
                    flag.ending, episode.updated_at = "lapsed", max(now, episode.updated_at)
        return self.sweep()

    def accept(self, ids: Collection[str]) -> list[Episode]:
        """End these episodes as the new normal. Return them, and any that waited for them."""
        for episode in self.episodes:
            if episode.id in ids:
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

        Unless the group is `fed` live, an empty interval is a gap between files, and no fault.
        """
        baseline, group = interval.baseline, interval.group
        monitor = self.monitors[group.key]
        monitor.follow(group)
        if self._blind(interval) or _is_repeated_hour(interval) or (not fed and interval.is_silent):
            monitor.skip(interval)
            return []
        standing = [flag for flag in self.standing() if _lies_in(flag, group)]
        for episode in self.episodes:
            if any(flag.key == group.key for flag in episode.flags):
                episode.updated_at = max(now, episode.updated_at)
        suppression = Suppression.of(plans, group, baseline.geography, interval.start, interval.end)
        drops = (episode for episode in self.episodes if episode.kind == "drop")
        apart = {flag.place for episode in drops for flag in episode.counted if not flag.ending}
        raised = monitor.judge(
            self._with_categories(interval), standing, apart, suppression, sensitivity
        )
        self._follow_closures(standing, baseline.minutes)
        self._note_late_uploads(raised, now)
        grouping = Grouping(baseline.geography, timedelta(minutes=baseline.minutes))
        grown = grouping.add(raised, self.episodes, now) if raised else []
        for episode in grown:
            episode.updated_at = max(now, episode.updated_at)
        return grown + self.sweep()

    def sweep(self) -> list[Episode]:
        """Remove the episodes that are over. A place that is still off will be flagged anew."""
        if waiting := [flag for one in self.episodes for flag in one.flags if flag.waiting]:
            down = {flag.place for flag in self.standing() if flag.direction == "down"}
            for flag in waiting:
                flag.waiting = flag.ending == "closed" and flag.place in down
        over = [episode for episode in self.episodes if episode.over]
        for episode in over:
            episode.end("released")
            self.episodes.remove(episode)
            self.shortfalls += episode.main if episode.kind == "drop" else []
        return over

    def _follow_closures(self, standing: list[Flag], minutes: int) -> None:
        """A place that had fallen before it closed goes back to that incident when it reopens."""
        down = {(flag.key, flag.place): flag for flag in standing if flag.direction == "down"}
        for flag in (flag for episode in self.episodes for flag in episode.flags):
            closure = down.get((flag.key, flag.place), flag)
            if flag.ending == "closed" and closure is not flag:
                flag.take_over_from(closure, minutes)

    def _note_late_uploads(self, raised: list[Flag], now: datetime) -> None:
        """Give each new rise the drop at the same place that it may be making up for."""
        self.shortfalls = [flag for flag in self.shortfalls if now - flag.until < _UPLOADS_WITHIN]
        drops = [flag for one in self.episodes if one.kind == "drop" for flag in one.main]
        for rise in (flag for flag in raised if flag.place and flag.direction == "up"):
            same = [
                flag
                for flag in (*self.shortfalls, *drops)
                if (flag.place, flag.aspect) == (rise.place, rise.aspect)
            ]
            if lately := [flag for flag in same if rise.since - flag.until < _UPLOADS_WITHIN]:
                rise.after = max(lately, key=lambda flag: flag.expected - flag.observed)

    def _with_categories(self, interval: Interval) -> Interval:
        """Excuse the places for the riders of any category that is off."""
        group, mix = interval.group, interval.baseline.mix
        levels = {one.place: one.level for one in self.standing() if one.aspect == "categories"}
        if not (mix and levels) or group.aspect == "categories":
            return interval
        excused = mix.excused(interval.row, group.places, group.counted.astype(float), levels)
        return replace(interval, explained=excused)

    def _blind(self, interval: Interval) -> bool:
        """Whether a fault of the feed, known from elsewhere, spoils this interval's counts."""
        group = interval.group
        short = interval.heard < _SHORT_BELOW * group.whole.expected[interval.row, 0]
        own = [self.monitors[mode] for mode in group.modes if mode in self.monitors]
        follows = not group.is_network or group.aspect == "exits"
        if short and follows and any(monitor.silence.run for monitor in own):
            return True
        return bool(short) and any(
            flag.since < interval.end
            and (interval.start < flag.until or not flag.ending)
            and (
                flag.subject == "rejects"
                or (flag.key != group.key and flag.key in (*group.modes, group.name))
            )
            for episode in self.episodes
            if episode.kind == "feed"
            for flag in episode.flags
        )


def _is_repeated_hour(interval: Interval) -> bool:
    """As summer time ends, taps without an offset all land in the first of two hours."""
    local = interval.start.astimezone(interval.baseline.zone)
    repeated = local.replace(fold=0).utcoffset() != local.replace(fold=1).utcoffset()
    return repeated and interval.baseline.minutes < DAY_MINUTES


def _lies_in(flag: Flag, group: ModeGroup) -> bool:
    return flag.key == group.key and (not flag.place or flag.place in group.column_of)


@cache
def _adapter() -> TypeAdapter[Detector]:
    return TypeAdapter(Detector)
