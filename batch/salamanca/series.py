"""One stop's recent riders as the unbroken series that models need."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Self

import numpy as np

from tapshift.arrays import Floats
from tapshift.batch.salamanca.panel import WEEK_DAYS, Panel


@dataclass(frozen=True)
class Series:
    """Whole days end to end, each `day_steps` long: its hours of service, or 1 if daily."""

    values: Floats
    day_steps: int
    first_weekday: int = 0

    @classmethod
    def before(cls, day: date, panel: Panel, stop: str, days: int) -> Self:
        """Up to `days` days that lead up to `day`.

        No model here can skip a day, so a missing one is stood in for by the nearest day of the
        same weekday, or failing that by the nearest day. Stand-ins are never scored.
        """
        known = {
            past: counts
            for past, counts in zip(panel.days, panel.counts_at(stop), strict=True)
            if past < day
        }
        length = min(days, (day - min(known)).days)
        wanted = [day - timedelta(days=back) for back in range(length, 0, -1)]

        def stand_in(gap: date) -> date:
            return min(known, key=lambda past: (past.weekday() != gap.weekday(), abs(past - gap)))

        rows = [known[past if past in known else stand_in(past)] for past in wanted]
        return cls(np.concatenate(rows), len(panel.hours), wanted[0].weekday())

    @property
    def week_steps(self) -> int:
        return WEEK_DAYS * self.day_steps

    @property
    def short_season(self) -> int:
        """A day, or a week if days are single steps."""
        return self.day_steps if self.day_steps > 1 else WEEK_DAYS

    @property
    def long_season(self) -> int:
        """A week if the series shows two, or else the short season."""
        return self.week_steps if len(self.values) >= 2 * self.week_steps else self.short_season

    @property
    def scale(self) -> float:
        return float(self.values.std()) or 1.0
