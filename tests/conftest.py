from datetime import UTC, datetime

import pytest

from tapshift.clock import ManualClock
from tapshift.service.cli import main
from tapshift.service.workspace import Workspace
from tapshift.settings import Settings
from tapshift.store.history import History
from tapshift.store.network import remember_network
from tapshift.store.opening import open_database
from tests.support.running import Outcome, Service

pytest_plugins = [
    "tests.support.kafka",
    "tests.support.mail",
    "tests.support.monitoring",
    "tests.support.receiver",
]


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for name in Settings.model_fields.keys() | {"config"}:
        monkeypatch.delenv(f"TAPSHIFT_{name.upper()}", raising=False)


@pytest.fixture
def db(tmp_path):
    return tmp_path / "city.duckdb"


@pytest.fixture
def tapshift(capsys):
    """Runs the command in this process."""

    def run(*arguments):
        capsys.readouterr()
        try:
            main([str(argument) for argument in arguments])
            status = 0
        except SystemExit as stopped:
            status = stopped.code
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def serve(db, tmp_path):
    """Starts `tapshift serve` on the test's database, and stops it afterwards."""
    started = []

    def start(*arguments, env=None):
        log_file = tmp_path / f"service-{len(started)}.log"
        started.append(Service(["serve", "--db", db, "--port", 0, *arguments], log_file, env))
        return started[-1]

    yield start
    for service in started:
        service.stop()


@pytest.fixture
def workspace():
    """An empty Lisbon in memory, whose `clock.time` may be set."""
    settings = Settings(timezone="Europe/Lisbon", country="PT")
    with open_database(None) as database:
        with database.write() as transaction:
            remember_network(transaction, settings)
        clock = ManualClock(datetime(2025, 11, 12, 12, tzinfo=UTC))
        yield Workspace(database, History(database), settings, clock)
