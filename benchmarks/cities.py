"""The real ridership that tests and benchmarks read. It is not part of the repository."""

import os
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from tapshift.calendar import Calendar

DATA = Path(os.environ.get("TAPSHIFT_DATA", Path(__file__).parents[2] / "shared" / "data"))


@dataclass(frozen=True)
class City:
    name: str
    timezone: str
    country: str

    @property
    def calendar(self) -> Calendar:
        return Calendar(self.timezone, self.country)

    def counts(self) -> pl.DataFrame:
        return pl.read_parquet(DATA / self.name / "counts.parquet")

    def load_arguments(self) -> list[str]:
        """What follows `tapshift load`, apart from `--db`."""
        stops = DATA / self.name / "stops.csv"
        files = [str(stops.with_name("counts.parquet")), *["--stops", str(stops)] * stops.exists()]
        return [*files, "--timezone", self.timezone, "--country", self.country]


BENGALURU = City("bengaluru", "Asia/Kolkata", "IN")
BOGOTA = City("bogota", "America/Bogota", "CO")
CHICAGO = City("chicago", "America/Chicago", "US")
MADRID = City("madrid", "Europe/Madrid", "ES-MD")
NEW_YORK = City("newyork", "America/New_York", "US")
MONTEVIDEO = City("montevideo", "America/Montevideo", "UY")
CITIES = (BENGALURU, BOGOTA, CHICAGO, MADRID, MONTEVIDEO, NEW_YORK)
