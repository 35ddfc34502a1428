"""How far counts can be trusted. Here alone a live service differs from a replay."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import ClassVar, Self

from tapshift.store.counts import FINE_MINUTES
from tapshift.store.database import Reader
from tapshift.store.offsets import caught_up_at
from tapshift.store.tallies import last_arrivals, read_tallies
from tapshift.stream.detection.graces import LEAST_GRACE, Graces
from tapshift.stream.detection.readings import Interval
from tapshift.stream.files.parts import SOURCE as FILES
from tapshift.tally import Tally

_LOOK_BACK = timedelta(hours=3)  # Older files are history. Longer would page for what is over.
_LONGEST_CATCH_UP = timedelta(days=7)  # Bounds the work of a start after long downtime.
_PATIENCE = timedelta(hours=1)  # For a sender of interval counts, before its silence is a fault.
_FLOWING = timedelta(minutes=2)  # Taps that arrived this lately show where a backlog has got to.
_STALLED = timedelta(minutes=10)  # Longer than a failover, and soon enough to page for.
_LONGEST_BREAK = timedelta(minutes=5)  # Between runs of the job. Longer, and we were down.
_LONG_AGO = datetime.fromtimestamp(0, UTC)


def look_back(minutes: int) -> timedelta:
    """How far back news can lie. Anything earlier is history, which a replay is for."""
    return _LOOK_BACK + 2 * timedelta(minutes=minutes)


@dataclass(frozen=True)
class Feed:
    """A replay's, in which every mode was live and all its taps came in time. Whatever was sent
    before the `watermark` has been counted."""

    graces: Graces
    now: datetime
    watermark: datetime

    has_faults: ClassVar[bool] = False  # Whether records can be rejected, or come late.

    def is_live(self, modes: tuple[str, ...] | None) -> bool:
        """Whether these modes, or with None any, send taps as they happen."""
        return True

    def earliest(self, minutes: int, modes: tuple[str, ...] | None = None) -> datetime:
        """Before this, nothing is judged any more."""
        return self.now - (_LONGEST_CATCH_UP if self.is_live(modes) else look_back(minutes))

    def owed(self, interval: Interval) -> bool:
        """Whether counts should have come, so that silence is a fault."""
        return True

    def awaits(self, interval: Interval) -> bool:
        """Whether an interval at the end of the data is empty only because its counts come in
        bulk: from files, at any time, or from a live feed of interval counts, soon."""
        return False


@dataclass(frozen=True)
class LiveFeed(Feed):
    newest: datetime  # The start of the last interval with counts.

    has_faults: ClassVar[bool] = True

    def is_live(self, modes: tuple[str, ...] | None) -> bool:
        return bool(self.graces.by_mode) if modes is None else self.graces.is_live(modes)

    def owed(self, interval: Interval) -> bool:
        # The gap between the end of a loaded history and the first live taps is no fault.
        first_tap = self.graces.first_tap or _LONG_AGO
        return self.is_live(interval.group.modes) and first_tap < interval.end

    def awaits(self, interval: Interval) -> bool:
        baseline, modes = interval.baseline, interval.group.modes
        if self.newest >= baseline.edges[-1] or not interval.is_silent:
            return False
        soon = self.watermark - interval.end < _PATIENCE + 2 * self.graces.of(modes)
        return not self.is_live(modes) or (baseline.minutes > FINE_MINUTES and soon)


@dataclass(frozen=True)
class Uptime:
    """How long the detector has been at work. Whatever broke that off, such as a full disk,
    stopped the consumer too, so the broker is not to blame for it."""

    started: datetime
    unbroken_since: datetime
    last_run: datetime

    @classmethod
    def beginning(cls, now: datetime) -> Self:
        return cls(now, now, now)

    def until(self, now: datetime) -> Self:
        broken = abs(now - self.last_run) > _LONGEST_BREAK
        return type(self)(min(self.started, now), now if broken else self.unbroken_since, now)


def live_tally(reader: Reader, since: datetime) -> Tally:
    tallies = read_tallies(reader, since)
    return sum((tally for source, tally in tallies.items() if source != FILES), Tally())


def read_watermark(
    reader: Reader, topics: tuple[str, ...], graces: Graces, uptime: Uptime
) -> datetime:
    """How far the sources have been read. A backlog holds that back, but a broker that has
    stalled does not for long: that is a silent feed."""
    now, arrivals = uptime.last_run, last_arrivals(reader)
    if topics:
        caught_up = caught_up_at(reader, topics) or _LONG_AGO
        from_kafka = (at for source, at in arrivals.items() if source.startswith("kafka"))
        stalled = now - max(uptime.unbroken_since, caught_up, *from_kafka) > _STALLED
        return now - _STALLED if stalled else min(caught_up, now)
    just_loaded = max(uptime.started, now - LEAST_GRACE) < arrivals.get(FILES, _LONG_AGO) <= now
    if just_loaded and not graces.by_mode:
        return _LONG_AGO  # The other stops' files may be about to follow.
    last_tap = max((at for source, at in arrivals.items() if source != FILES), default=now)
    if last_tap < uptime.started - _LONGEST_BREAK and now - uptime.started < _STALLED:
        return last_tap  # We were down, and senders have yet to retry.
    newest = live_tally(reader, now - _FLOWING).newest
    slowest = max([LEAST_GRACE, *graces.by_mode.values()])
    return newest + slowest if newest and now - newest > slowest + _STALLED else now
