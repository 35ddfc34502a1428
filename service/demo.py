"""The service on a simulated city: weeks of history, then live taps and staged disruptions."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from tapshift.service.operations.load import LoadOptions, load
from tapshift.service.simulator.city import as_stops_file
from tapshift.service.simulator.demand import Simulation
from tapshift.service.simulator.playing import live_taps, past_taps
from tapshift.service.simulator.staging import staged
from tapshift.service.workspace import Workspace
from tapshift.stream.ingest.batch import Batch
from tapshift.stream.ingest.intake import Intake

_HISTORY = timedelta(weeks=7)  # The default watch needs 19 midweek days.


@contextmanager
def simulated_feed(workspace: Workspace, intake: Intake) -> Iterator[None]:
    now, calendar = workspace.clock.now(), workspace.history.calendar()
    simulation = staged(Simulation(calendar), now)
    start = calendar.start_of(calendar.day_of(now) - _HISTORY)
    _load(workspace, simulation, past_taps(simulation, start, now, grouped=True))

    stopping = threading.Event()
    taps = live_taps(simulation, now, workspace.clock, stopping)
    feeder = threading.Thread(target=_feed, args=(intake, taps), name="simulator")
    feeder.start()
    try:
        yield
    finally:
        stopping.set()
        feeder.join()


def _load(workspace: Workspace, simulation: Simulation, history: Iterable[pl.DataFrame]) -> None:
    with TemporaryDirectory() as folder:
        taps, stops = Path(folder, "taps.parquet"), Path(folder, "stops.csv")
        frames = (frame.drop("id") for frame in history)
        pl.concat(frames, how="diagonal").write_parquet(taps)
        as_stops_file(simulation.layout).write_csv(stops)
        load(workspace, LoadOptions(files=(taps,), stops=stops))


def _feed(intake: Intake, frames: Iterable[pl.DataFrame]) -> None:
    for taps in frames:
        intake.take(Batch("simulator", taps, pl.int_range(taps.height, eager=True)))
