"""Storing a few live taps in two statements, as the rows that the fold would write."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from tapshift.calendar import Calendar
from tapshift.store.counts import FINE_MINUTES, MEASURES, NEXT_REVISION, PLACES, extend_day
from tapshift.store.database import Reader, Transaction
from tapshift.store.lateness import bucketed
from tapshift.store.resolving import resolved
from tapshift.store.tallies import tally_rows
from tapshift.store.taps import HOUR_SECONDS
from tapshift.tally import Tally

Row = dict[str, Any]

_RIDERS = dict.fromkeys(PLACES, "TEXT") | dict.fromkeys(MEASURES, "BIGINT") | {"load": "INT"}
_COUNTS = _RIDERS | {"day": "DATE", "time": "TIMESTAMPTZ", "minutes": "INT", "tapped": "BOOL"}
_TAPS = _RIDERS | {"anonymous": "BOOL", "file": "INT", "arrived": "DATE"}
_TYPES = {
    "fine_counts": _COUNTS,
    "hourly_counts": _COUNTS,
    "tap_runs": _TAPS | {"hour": "INT", "seconds": "SMALLINT[]", "ids": "UBIGINT[]"},
    "spare_taps": _TAPS | {"second": "BIGINT", "id": "UBIGINT"},
    "lateness": {"arrived": "TIMESTAMPTZ", "mode": "TEXT", "seconds": "INT", "taps": "BIGINT"},
    "tallies": {
        "source": "TEXT",
        "arrived": "TIMESTAMPTZ",
        "outcome": "TEXT",
        "records": "BIGINT",
        "unlocated": "BIGINT",
        "newest": "TIMESTAMPTZ",
    },
}


def guarded_until(reader: Reader) -> float:
    """From this second on, no sum that a file gave, or whose taps are forgotten, can hold a tap."""
    second: float = reader.value(
        """
        SELECT coalesce(epoch(greatest(
            (SELECT max(until) FROM untraced_days), (SELECT max(given_until) FROM days)
        )), '-inf')
        """
    )
    return second


def next_revision(reader: Reader) -> int:
    return int(reader.value(f"SELECT {NEXT_REVISION}"))


def stop_modes(reader: Reader) -> dict[str, str | None]:
    """The mode of each stop's taps that name none."""
    taps = "(SELECT stop, stop AS sent_as, NULL::VARCHAR AS mode FROM stops)"
    return dict(reader.rows(f"SELECT sent_as, mode FROM {resolved(taps)}"))


@dataclass(frozen=True)
class FewTaps:
    """Each tap has its `time` in UTC, its places, its measures and its hashed `id`."""

    source: str
    load: int
    now: datetime
    counted: Sequence[Row]
    repeats: Sequence[Row]

    def write(
        self,
        transaction: Transaction,
        calendar: Calendar,
        modes: Mapping[str, str | None],
        revision: int,
    ) -> bool:
        """False if a day is new, and then the transaction must be rolled back."""
        fine, hourly = self._counts(calendar)
        rows = {
            "fine_counts": fine,
            "hourly_counts": hourly,
            "tap_runs": [_as_run(self._traced(tap)) for tap in self.counted],
            "spare_taps": [self._traced(tap) for tap in self.repeats],
            "lateness": self._lateness(modes),
            "tallies": self._tallies(),
        }
        transaction.insert_few(_TYPES, rows)
        return _extend_days(transaction, fine, revision)

    def _counts(self, calendar: Calendar) -> tuple[list[Row], list[Row]]:
        """A row for each tap, which upkeep will merge."""
        fine, hourly, zone = [], [], calendar.zone
        shared = {"minutes": FINE_MINUTES, "tapped": True, "load": self.load}
        for tap in self.counted:
            time = tap["time"].replace(second=0, microsecond=0)
            row = tap | shared | {"day": calendar.day_of(time)}
            fine.append(row | {"time": time - timedelta(minutes=time.minute % FINE_MINUTES)})
            hourly.append(row | {"time": time - timedelta(minutes=time.astimezone(zone).minute)})
        return fine, hourly

    def _traced(self, tap: Row) -> Row:
        origin = {"load": self.load, "file": 0, "arrived": self.now.date()}
        return tap | origin | {"second": int(tap["time"].timestamp()), "anonymous": not tap["id"]}

    def _lateness(self, modes: Mapping[str, str | None]) -> list[Row]:
        late = bucketed([int((self.now - tap["time"]).total_seconds()) for tap in self.counted])
        own_modes = (tap["mode"] or modes.get(tap["stop"]) for tap in self.counted)
        buckets = Counter(zip(own_modes, late.tolist(), strict=True))
        return [
            {"arrived": self.now, "mode": mode, "seconds": seconds, "taps": taps}
            for (mode, seconds), taps in buckets.items()
        ]

    def _tallies(self) -> list[Row]:
        tally = Tally(
            counted=len(self.counted),
            repeated=len(self.repeats),
            unlocated=sum(tap["stop"] is None for tap in self.counted),
            newest=max((tap["time"] for tap in self.counted), default=None),
        )
        rows = tally_rows(self.source, tally, self.now)
        return [dict(zip(_TYPES["tallies"], row, strict=True)) for row in rows]


def _as_run(tap: Row) -> Row:
    hour, second = divmod(tap["second"], HOUR_SECONDS)
    ids = None if tap["anonymous"] else [tap["id"]]
    return tap | {"hour": hour, "seconds": [second], "ids": ids}


def _extend_days(transaction: Transaction, fine: Sequence[Row], revision: int) -> bool:
    days = defaultdict(list)
    for row in fine:
        days[row["day"]].append(row)
    for day, rows in days.items():
        riders = sum(row[name] for row in rows for name in MEASURES)
        times = [row["time"] for row in rows]
        if not extend_day(transaction, day, riders, max(times), min(times), revision=revision):
            return False
    return True
