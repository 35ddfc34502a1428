"""What operations and jobs work with."""

import threading
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import ParamSpec, Self, TypeVar

from tapshift.clock import Clock, WallClock
from tapshift.execution import INLINE, Progress, no_progress
from tapshift.notices import Noticeboard
from tapshift.periods import Period
from tapshift.places import Measure
from tapshift.settings import Settings
from tapshift.store.database import Database
from tapshift.store.days import Days
from tapshift.store.frozen import FrozenHistory
from tapshift.store.history import History
from tapshift.stream.detection.baselines import Baselines
from tapshift.stream.detection.building import BaselineCache
from tapshift.stream.detection.graces import Graces
from tapshift.stream.ingest.intake import Intake
from tapshift.stream.ingest.memory import Memory
from tapshift.stream.ingest.pauses import Pauses

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Workspace:
    """Counts are read through `history`; results and incidents live in `database`.

    Those are one file, except in a replay, which writes to a scratch database.
    """

    database: Database
    history: History
    settings: Settings
    clock: Clock = field(default_factory=WallClock)
    executor: Executor = INLINE
    progress: Progress = no_progress
    serving: bool = False  # Whether this is the running service, the only one to notify anybody.
    pauses: Pauses = field(default_factory=Pauses)
    replaying: bool = False  # Whether the clock is a replay's, and the counts long since in.
    memory: Memory = field(default_factory=Memory)
    baseline_cache: BaselineCache = field(default_factory=BaselineCache)
    noticeboard: Noticeboard = field(default_factory=Noticeboard)
    # The periods of loaded history whose incidents are waited for. A job sets each when done.
    searches: dict[Period, threading.Event] = field(default_factory=dict)

    @property
    def intake(self) -> Intake:
        return Intake(self.database, self.memory, self.settings, self.clock)

    @property
    def baselines(self) -> Baselines:
        return Baselines(self.history, self.database, self.baseline_cache)

    def whole_days(self, measure: Measure = "both") -> Days:
        return self.history.days(measure=measure).whole(self.clock.now())

    def graces(self) -> Graces:
        with self.history.database.read() as reader:
            return Graces.read(reader, self.clock.now(), self.settings.grace_minutes)

    def compute(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run one heavy call. The service hands it to a worker, so that taps keep flowing."""
        executor = self.executor if self.serving else INLINE
        return executor.submit(function, *args, **kwargs).result()

    def rehearsal(self, scratch: Database, clock: Clock) -> Self:
        """The same counts as they stood at the clock's time, with nothing kept and nothing sent."""
        past = FrozenHistory(self.history.database, horizon=clock)
        return type(self)(scratch, past, self.settings, clock, self.executor, replaying=True)
