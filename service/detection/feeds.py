"""How far counts can be trusted: how late each mode's taps come, and what is on its way."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Self

import polars as pl

from tapshift.places import UNASSIGNED
from tapshift.service.workspace import Workspace
from tapshift.store.database import Reader
from tapshift.store.lateness import read_lateness
from tapshift.store.offsets import caught_up_at
from tapshift.store.tallies import last_arrivals, read_tallies
from tapshift.stream.files.parts import SOURCE as FILES
from tapshift.tally import Tally

LEAST_GRACE = timedelta(minutes=1)

_LATENESS_SPAN = timedelta(days=7)
_HALF_A_SLOT = timedelta(minutes=5)
_SHARE_WAITED_FOR = 0.98
_TAPS_TO_TELL = 20
_SLOTS_FOR_A_HABIT = 3
_BACKLOG_SECONDS = 3600
_BACKLOGS_END_WITHIN = timedelta(hours=6)
_FLOWING = timedelta(minutes=2)
_STALLED = timedelta(minutes=10)
_LONGEST_BREAK = timedelta(minutes=5)
_LONG_AGO = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True)
class Graces:
    """How long to wait for each mode that has been heard live.

    In each slot of arrival time, 98% of taps were at most so late; the grace is the median of
    that over the slots, so that one backlog does not stretch it.
    """

    by_mode: dict[str, timedelta] = field(default_factory=dict)
    fixed: timedelta | None = None
    settled: bool = False
    first_tap: datetime | None = None  # Roughly the earliest that came live. None were owed before.

    @classmethod
    def read(cls, workspace: Workspace) -> Self:
        with workspace.history.database.read() as reader:
            lateness = read_lateness(reader, workspace.clock.now() - _LATENESS_SPAN)
        modes = lateness.with_columns(pl.col("mode").fill_null(UNASSIGNED)).group_by("mode")
        learned = {str(mode): _grace(of_mode) for (mode,), of_mode in modes}
        fixed = workspace.settings.grace_minutes
        return cls(
            {mode: grace for mode, (grace, _) in learned.items()},
            None if fixed is None else timedelta(minutes=fixed),
            bool(learned) and all(settled for _, settled in learned.values()),
            lateness.select(
                (pl.col("arrived") + _HALF_A_SLOT - pl.duration(seconds="seconds")).min()
            ).item(),
        )

    def of(self, modes: tuple[str, ...]) -> timedelta:
        return max([LEAST_GRACE, *self._heard(modes)]) if self.fixed is None else self.fixed

    def is_live(self, modes: tuple[str, ...]) -> bool:
        return bool(self._heard(modes))

    def _heard(self, modes: tuple[str, ...]) -> list[timedelta]:
        """History may name modes where live taps do not, or the other way round."""
        own = [self.by_mode[mode] for mode in modes if mode in self.by_mode]
        unnamed = modes == (UNASSIGNED,)
        return own or [
            grace for mode, grace in self.by_mode.items() if unnamed or mode == UNASSIGNED
        ]


def _grace(lateness: pl.DataFrame) -> tuple[timedelta, bool]:
    """A mode's grace, and whether enough slots speak for it."""
    taps, seconds, arrived = pl.col("taps"), pl.col("seconds"), pl.col("arrived")
    waited_for = seconds.filter(taps.cum_sum() >= _SHARE_WAITED_FOR * taps.sum()).first()
    slots = lateness.sort("seconds").group_by("arrived").agg(waited_for, taps.sum())
    slots = slots.filter((taps >= _TAPS_TO_TELL) | (taps.max() < _TAPS_TO_TELL))
    backlog = seconds > _BACKLOG_SECONDS
    keeps_coming = (
        arrived.filter(backlog).max() - arrived.filter(backlog).min() > _BACKLOGS_END_WITHIN
    )
    slots = slots.filter(~backlog | keeps_coming)
    if slots.height >= _SLOTS_FOR_A_HABIT:
        return timedelta(seconds=slots.select(seconds.quantile(0.5, "lower")).item()), True
    # A first upload may be a backlog, so only its promptest taps say how late the mode is.
    promptest = lateness.select(seconds.min()).item()
    return timedelta(seconds=promptest if promptest <= _BACKLOG_SECONDS else 0), False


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
        broken = now - self.last_run > _LONGEST_BREAK
        return type(self)(self.started, now if broken else self.unbroken_since, now)


def live_tally(reader: Reader, since: datetime) -> Tally:
    tallies = read_tallies(reader, since)
    return sum((tally for source, tally in tallies.items() if source != FILES), Tally())


def counted_until(workspace: Workspace, graces: Graces, uptime: Uptime) -> datetime:
    """The time up to which whatever has been sent is counted."""
    paused, until = (
        workspace.pauses.since(workspace.clock.now()),
        _read_until(workspace, graces, uptime),
    )
    return min(paused or until, until)


def _read_until(workspace: Workspace, graces: Graces, uptime: Uptime) -> datetime:
    """How far the sources have been read. A backlog holds that back, but a broker that has
    stalled does not for long: that is a silent feed."""
    now, topics = workspace.clock.now(), workspace.settings.topic
    with workspace.history.database.read() as reader:
        arrivals = last_arrivals(reader)
        caught_up = caught_up_at(reader, topics) if topics else None
        newest = live_tally(reader, now - _FLOWING).newest
    if topics:
        from_kafka = (at for source, at in arrivals.items() if source.startswith("kafka"))
        stalled = now - max(uptime.unbroken_since, caught_up or _LONG_AGO, *from_kafka) > _STALLED
        return now - _STALLED if stalled else min(caught_up or _LONG_AGO, now)
    just_loaded = arrivals.get(FILES, _LONG_AGO) > max(uptime.started, now - LEAST_GRACE)
    if just_loaded and not graces.by_mode:
        return _LONG_AGO  # The other stops' files may be about to follow.
    slowest = max([LEAST_GRACE, *graces.by_mode.values()])
    return newest + slowest if newest and now - newest > slowest + _STALLED else now
