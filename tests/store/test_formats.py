"""A database of every format there has been must open, whole."""

import lzma
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest

from tapshift.clock import ManualClock
from tapshift.service.jobs.roster import incident_jobs
from tapshift.service.workspace import Workspace
from tapshift.settings import Settings
from tapshift.store.history import History
from tapshift.store.incidents import read_incidents
from tapshift.store.opening import format_version, open_database
from tapshift.stream.ingest.batch import Batch
from tapshift.stream.ingest.intake import Intake
from tapshift.stream.ingest.memory import Memory
from tests.store.formats.make import LIVE_FROM, NOW

SAMPLE_ENTRIES = {
    1: 179_766,
    2: 179_766,
}  # Summed from the simulated taps that each sample was made of.


@pytest.fixture(params=range(1, format_version() + 1))
def version(request, db):
    sample = Path(__file__).with_name("formats") / f"{request.param}.duckdb.xz"
    db.write_bytes(lzma.decompress(sample.read_bytes()))
    return request.param


def schema(path):
    with open_database(path) as database, database.read() as reader:
        return reader.rows(
            "SELECT sql FROM duckdb_tables UNION SELECT sql FROM duckdb_views "
            "UNION SELECT sql FROM duckdb_indexes ORDER BY sql"
        )


def test_it_comes_out_with_the_schema_of_a_new_database(version, db):
    assert schema(db) == schema(None), "a change to the schema needs a migration"


def test_its_counts_incidents_and_fits_are_all_there(version, tapshift, db):
    def ask(*command):
        return tapshift(*command, "--db", db, "--format", "json").json()

    assert sum(row["entries"] for row in ask("counts")) == SAMPLE_ENTRIES[version]
    assert [stop["stop"] for incident in ask("alerts") for stop in incident["stops"]] == ["M1-03"]
    assert [reject["reason"] for reject in ask("rejects")] == ["missing time"]
    assert ask("clusters", "--stored")["k"] == 1
    assert ask("backtest", "--stored")["network"]
    assert ask("forecast", "served", "--stop", "M1-01")["rows"]


def test_the_service_carries_on_from_it(version, db):
    clock = ManualClock(NOW + timedelta(minutes=2))
    again = pl.DataFrame({"id": ["known"], "time": [LIVE_FROM], "stop": ["M1-01"]})
    with open_database(db) as database:
        tally = Intake(database, Memory(), Settings(), clock).take(
            Batch("http", again, pl.Series([1]))
        )
        for job in incident_jobs(Workspace(database, History(database), Settings(), clock)):
            job.run()
        with database.read() as reader:
            (incident,) = read_incidents(reader)
    assert tally.repeated == 1
    assert incident.updated_at > NOW
