"""What the profile would have forecast on each of the latest days, beside what then happened.

The boosted correction learns from these, the intervals are sized by them, and rival methods are
judged against them. Each is made at the same time of day as the real forecast.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from tapshift.arrays import Indices, Singles
from tapshift.batch.baseline.profile import Profile, forecast_profile
from tapshift.batch.baseline.table import Cells, DayTable
from tapshift.batch.forecasting.features import describe

_LEAST_DAYS = 3  # A forecast from fewer says little about later ones.
_ORIGINS = 21


@dataclass(frozen=True)
class Hindcast:
    cells: Cells
    lead: Indices  # For each interval, whole days since the forecast was made.
    profile: Profile
    truth: Singles  # By interval and stop; NaN where unknown.


def hindcasts(
    table: DayTable,
    first_slot: int,
    days_ahead: int,
    *,
    described: bool = False,
    origins: int = _ORIGINS,
) -> list[Hindcast]:
    """Oldest first, each running `days_ahead` days from `first_slot` of a day."""
    slots = table.riders.shape[1]
    lead = np.arange(days_ahead * slots) // slots
    day, slot = np.divmod(first_slot + np.arange(days_ahead * slots), slots)
    made, features = [], partial(describe, slots) if described else None
    for origin in table.days[_LEAST_DAYS:][-origins:].tolist():
        cells = Cells(origin + np.arange(day[-1] + 1), day, slot)
        truth, past = table.riders_in(cells), table.before(origin, first_slot)
        if np.isfinite(truth[:slots]).any() and np.isfinite(past.network).any():
            made.append(Hindcast(cells, lead, forecast_profile(past, cells, features), truth))
    return made
