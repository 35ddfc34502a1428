"""All that a ridership report says, as figures."""

from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from tapshift.batch.reporting.spans import name_of
from tapshift.periods import Period

Reference = Literal["expected", "before", "last_year"]


@dataclass(frozen=True)
class Completeness:
    whole_days: int
    partial_days: int
    missing_days: int
    days_with_expectation: int
    unlocated_riders: int  # Those without a stop, in a network that has stops.
    silent_days: int  # At a stop or route that expected riders and counted none.
    unknown_days: int  # At a stop or route whose counts a file left unknown.


@dataclass(frozen=True)
class Ridership:
    """Riders are entries. A change is a share of its reference, and null where there is none."""

    period: Period
    before: Period
    last_year: Period
    timezone: str
    unit: str  # What the network is counted by: `stop`, or else `route`.

    places: pl.DataFrame
    """`kind`, `id`, `name`, `riders`, and for each `Reference` its riders and `vs_` it. The network
    comes first."""

    days: pl.DataFrame
    """`day`, `day_type`, `holiday`, `data` (whole, partial or missing), `riders`, `expected`."""

    average_days: pl.DataFrame
    """`day_type`, `days`, `riders`, `before` and `last_year`, and `vs_` those."""

    hours: pl.DataFrame
    """The average day: `hour`, and riders under each day type. Empty if the counts are daily."""

    movers: pl.DataFrame
    """`id`, `name`, `a_day`, `reference_a_day` and `change`, the furthest moved first."""

    moved_against: Reference
    incidents: pl.DataFrame  # As `losses` gives them.
    completeness: Completeness

    @property
    def title(self) -> str:
        return f"Ridership report, {name_of(self.period)}"

    @property
    def network(self) -> dict[str, Any]:
        return self.places.row(0, named=True)

    @property
    def disruptions(self) -> pl.DataFrame:
        return self.incidents.filter(~pl.col("data_fault"), pl.col("riders") < 0)

    @property
    def uncounted(self) -> pl.DataFrame:
        return self.incidents.filter("data_fault", ~pl.col("late_upload"), pl.col("riders") < 0)

    @property
    def riders_lost(self) -> int:
        """To the network: without those who went to a place nearby or changed their fare."""
        return int(-(self.disruptions["riders"] + self.disruptions["diverted"]).sum())

    @property
    def peak(self) -> dict[str, Any] | None:
        """The `hour`, `riders` and `share` of the first `day_type` that has hours."""
        for day_type in self.hours.columns[1:]:
            hour, riders = self.hours.select("hour", day_type).top_k(1, by=day_type).row(0)
            share = riders / max(float(self.hours[day_type].sum()), 1)
            return {"day_type": day_type, "hour": hour, "riders": riders, "share": round(share, 4)}
        return None

    def of_kind(self, kind: str) -> pl.DataFrame:
        return self.places.filter(kind=kind).drop("kind")

    def name(self, reference: Reference) -> str:
        return "expected" if reference == "expected" else name_of(getattr(self, reference))
