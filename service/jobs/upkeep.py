"""Rolling off old detail, and merging the small rows that live taps leave."""

from datetime import UTC, date, datetime, time, timedelta

import polars as pl

from tapshift.service.workspace import Workspace
from tapshift.store.counts import read_days
from tapshift.store.upkeep import (
    drop_accounts,
    drop_fine_counts,
    has_fine_counts,
    merge_accounts,
    merge_counts,
)

_LATENESS_KEPT = timedelta(days=14)
_SHARE_OF_A_USUAL_DAY = 0.02  # With less, a day is taken for stray taps.
_LONG_AGO = date(1900, 1, 1)
_BETWEEN_ACCOUNTS = timedelta(hours=1)
# Merging a day holds up the intake for a moment, so the day under way waits for many more writes.
_APPENDS_TO_A_PAST_DAY, _APPENDS_TO_ANY_DAY = 20, 3000


class UpkeepJob:
    name = "upkeep"
    every_seconds: float = 300

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._accounts_tidied: datetime | None = None

    def run(self) -> bool:
        workspace, now = self._workspace, self._workspace.clock.now()
        settings, today = workspace.settings, self._today(now)
        before = today - timedelta(days=settings.remember_ids_days)
        steps = [
            workspace.memory.forget_old_taps(workspace.database, before),
            self._roll_off_counts(today),
            self._merge_counts(now),
            self._tidy_accounts(now, today),
        ]
        return any(steps)

    def _today(self, now: datetime) -> date:
        """The date that both the clock and the data have reached. A clock may jump ahead, and so
        may a few taps, so nothing is deleted on the word of either alone."""
        with self._workspace.database.read() as reader:
            days = read_days(reader)
        full = days.filter(pl.col("riders") >= pl.col("riders").median() * _SHARE_OF_A_USUAL_DAY)
        return min(now.date(), full["day"][-1]) if full.height else _LONG_AGO

    def _roll_off_counts(self, today: date) -> bool:
        workspace = self._workspace
        before = pl.Series([today]).dt.offset_by(f"-{workspace.settings.keep_fine_months}mo").item()
        with workspace.database.read() as reader:
            if not has_fine_counts(reader, before):
                return False
        with workspace.database.write() as transaction:
            drop_fine_counts(transaction, before)
        return True

    def _merge_counts(self, now: datetime) -> bool:
        database, today = self._workspace.database, self._workspace.history.calendar().day_of(now)
        with database.read() as reader:
            days = read_days(reader)
        past = (pl.col("day") < today) & (pl.col("appends") >= _APPENDS_TO_A_PAST_DAY)
        scattered = days.filter(past | (pl.col("appends") >= _APPENDS_TO_ANY_DAY))["day"]
        for day in scattered:
            with database.write() as transaction:
                merge_counts(transaction, day)
        return not scattered.is_empty()

    def _tidy_accounts(self, now: datetime, today: date) -> bool:
        if self._accounts_tidied and abs(now - self._accounts_tidied) < _BETWEEN_ACCOUNTS:
            return False
        rejects_kept = timedelta(days=self._workspace.settings.keep_rejects_days)
        reached = min(now, datetime.combine(today, time.max, UTC))
        with self._workspace.database.write() as transaction:
            drop_accounts(transaction, reached - rejects_kept, reached - _LATENESS_KEPT)
            merge_accounts(transaction, now)
        self._accounts_tidied = now
        return True
