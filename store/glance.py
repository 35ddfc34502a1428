"""A load's riders, summed so that a misread shows."""

from dataclasses import dataclass

import polars as pl

from tapshift.store.counts import EVERY_COUNT, PLACES
from tapshift.store.database import Reader


@dataclass(frozen=True)
class Glance:
    times: pl.DataFrame  # `day`, `time`, `minutes`, `entries` and `exits`, by the hour or the day.
    places: pl.DataFrame  # Each stop, route and so on that occur together, with their `riders`.


def read_glance(reader: Reader, load: int) -> Glance:
    own = f"FROM {EVERY_COUNT} WHERE load = ? GROUP BY ALL"
    sums = "sum(entries)::BIGINT AS entries, sum(exits)::BIGINT AS exits"
    return Glance(
        reader.frame(f"SELECT day, time, minutes, {sums} {own}", [load]),
        reader.frame(
            f"SELECT {', '.join(PLACES)}, sum(entries + exits)::BIGINT AS riders {own}", [load]
        ),
    )
