"""What judging a watch's days needs to know of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Protocol

from tapshift.batch.demand import DemandTable
from tapshift.calendar import Calendar
from tapshift.incidents import Incident
from tapshift.settings.watches import Watch


@dataclass(frozen=True)
class Window:
    baseline: tuple[date, ...]
    current: tuple[date, ...]


class Watched(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def watch(self) -> Watch: ...

    @property
    def calendar(self) -> Calendar: ...

    @property
    def windows(self) -> Mapping[date, Window]:
        """By last day, oldest first."""

    def latest(self, count: int, day: date) -> list[date]:
        """That many comparable days, up to this one."""

    def judged_at(self, day: date) -> datetime: ...

    def table(self, baseline: Sequence[date], current: Sequence[date]) -> DemandTable: ...

    def usual_entries(self, day: date) -> float: ...

    def incidents(self, active_after: datetime) -> list[Incident]: ...
