"""`tapshift simulate`."""

import threading
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import Any, Self

import click
import polars as pl
import pyarrow.parquet
from pydantic import Field, model_validator

from tapshift.calendar import Calendar
from tapshift.clock import WallClock
from tapshift.execution import Progress
from tapshift.service.cli.flags import flags_of, given
from tapshift.service.cli.terminal import showing_progress
from tapshift.service.rendering import with_local_times
from tapshift.service.simulator.city import as_stops_file
from tapshift.service.simulator.demand import Simulation
from tapshift.service.simulator.playing import live_taps, past_taps
from tapshift.service.simulator.staging import staged
from tapshift.settings.section import Section, validated
from tapshift.stream.kafka.producer import produce


class SimulateOptions(Section):
    out: Path | None = None
    """The file to write: .csv, .ndjson or .parquet."""

    stops_out: Path | None = None
    """A CSV file to describe the stops in, for `load --stops`."""

    kafka: str | None = None
    """The broker to produce to, as HOST:PORT."""

    topic: str = "validations"
    """The topic to produce to."""

    timezone: str = "Europe/Lisbon"
    """The city's time zone."""

    stops: int = Field(120, ge=1, le=100_000)
    """How many stops it has."""

    riders: int = Field(400_000, ge=1, le=100_000_000)
    """Entries on a weekday. Metro riders also tap out."""

    days: int = Field(7, ge=0, le=3660)
    """Whole service days to simulate before today, or up to --to."""

    last: date | None = Field(None, alias="to")
    """The last service day. Without it, the taps run up to the present."""

    grouped: bool = False
    """Give past days as one record for each stop and five minutes, weighted by `riders`."""

    disrupted: bool = False
    """Stage a lasting shift, and a closure that is under way at the end."""

    live: bool = False
    """Then keep producing taps to Kafka as they happen."""

    seed: int = Field(1, ge=0)
    """The same seed gives the same city and the same taps."""

    @model_validator(mode="after")
    def _has_one_destination(self) -> Self:
        if (self.out is None) == (self.kafka is None):
            raise ValueError("give either --out FILE or --kafka HOST:PORT")
        if self.out and self.out.suffix not in (".csv", ".ndjson", ".parquet"):
            raise ValueError("--out must end in .csv, .ndjson or .parquet")
        if self.live and (self.out or self.last):
            raise ValueError("--live needs --kafka, and no --to")
        if self.last and not self.days:
            raise ValueError("--to needs --days of 1 or more")
        return self


def command(name: str) -> click.Command:
    return click.Command(name, params=flags_of(SimulateOptions), callback=_run)


def _run(**flags: Any) -> None:
    options, clock = validated(SimulateOptions, given(flags)), WallClock()
    calendar = Calendar(options.timezone)
    end = calendar.end_of(options.last) if options.last else clock.now()
    simulation = Simulation(calendar, options.stops, options.riders, options.seed)
    if options.disrupted:
        simulation = staged(simulation, end)
    if options.stops_out:
        as_stops_file(simulation.layout).write_csv(options.stops_out)
    with showing_progress() as progress:
        taps = _past(simulation, options, end, progress)
        if options.out:
            _write(taps, options.out, calendar.timezone)
        elif options.kafka:
            coming = live_taps(simulation, end, clock, threading.Event()) if options.live else ()
            lines = (
                with_local_times(frame, calendar.timezone).write_ndjson()
                for frame in chain(taps, coming)
            )
            produce(
                options.kafka,
                options.topic,
                (line for text in lines for line in text.encode().splitlines()),
            )


def _past(
    simulation: Simulation, options: SimulateOptions, end: datetime, progress: Progress
) -> Iterator[pl.DataFrame]:
    today = simulation.calendar.day_of(end)
    start = simulation.calendar.start_of(today - timedelta(days=options.days))
    return past_taps(simulation, start, end, grouped=options.grouped, progress=progress)


def _write(frames: Iterable[pl.DataFrame], path: Path, timezone: str) -> None:
    if path.suffix == ".parquet":
        tables = (frame.to_arrow() for frame in frames)
        first = next(tables)
        with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
            for table in chain([first], tables):
                writer.write_table(table)
        return
    with path.open("wb") as file:
        for number, frame in enumerate(frames):
            text = with_local_times(frame, timezone)
            if path.suffix == ".csv":
                text.write_csv(file, include_header=number == 0)
            else:
                text.write_ndjson(file)
