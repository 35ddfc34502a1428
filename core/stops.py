"""What is known about the network's stops."""

from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

STOPS_SCHEMA = pl.Schema(
    {
        "stop": pl.String(),
        "name": pl.String(),
        "lat": pl.Float64(),
        "lon": pl.Float64(),
        "lines": pl.List(pl.String()),
        "zone": pl.String(),
        "mode": pl.String(),
        "station": pl.String(),  # Set on a platform: the stop that its taps count for.
    }
)


@dataclass(frozen=True)
class Stops:
    """A row for each described stop. Any field but `stop` may be null, and a stop that has
    counts need not be described at all."""

    frame: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=STOPS_SCHEMA))

    @cached_property
    def names(self) -> dict[str, str]:
        return dict(self.frame.select("stop", "name").drop_nulls().iter_rows())

    def name(self, stop: str) -> str:
        return self.names.get(stop, stop)
