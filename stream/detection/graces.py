"""How late each mode's taps come, and so how long to wait before judging an interval."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Self

import polars as pl

from tapshift.places import UNASSIGNED
from tapshift.store.database import Reader
from tapshift.store.lateness import read_lateness

LEAST_GRACE = timedelta(minutes=1)  # Covers clocks that disagree, at the cost of a minute's delay.

_LATENESS_SPAN = timedelta(days=7)  # Every weekday's habits, and no older ones.
_HALF_A_SLOT = timedelta(minutes=5)
_SHARE_WAITED_FOR = 0.98  # Waiting for the last stragglers would delay every alert.
_TAPS_TO_TELL = 20  # A slot with fewer shows one late bus, and no habit.
_SLOTS_FOR_A_HABIT = 3  # The fewest with a median that one backlog cannot move.
# Taps this late are a backlog, unless they keep coming for this long.
_BACKLOG_SECONDS, _BACKLOGS_END_WITHIN = 3600, timedelta(hours=6)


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
    def read(cls, reader: Reader, now: datetime, fixed_minutes: float | None) -> Self:
        lateness = read_lateness(reader, now - _LATENESS_SPAN)
        modes = lateness.with_columns(pl.col("mode").fill_null(UNASSIGNED)).group_by("mode")
        learned = {str(mode): _grace(of_mode) for (mode,), of_mode in modes}
        return cls(
            {mode: grace for mode, (grace, _) in learned.items()},
            None if fixed_minutes is None else timedelta(minutes=fixed_minutes),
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
