import pytest

from tapshift.clock import WallClock
from tapshift.stream.ingest.intake import Intake
from tapshift.stream.ingest.memory import Memory
from tapshift.stream.kafka import confluent_client, consumer, python_client, session, source
from tests.support.topics import Reading


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(consumer, "_POLL_SECONDS", 0.1)
    monkeypatch.setattr(consumer, "_BATCH_SECONDS", 0.1)
    monkeypatch.setattr(session, "_IDLE_SECONDS", 0.1)
    monkeypatch.setattr(source, "_RETRY_SECONDS", 0.1)


@pytest.fixture
def impatient(monkeypatch):
    for module in (confluent_client, python_client):
        monkeypatch.setattr(module, "TIMEOUT_SECONDS", 2)


@pytest.fixture(params=["kafka-python", "confluent-kafka"])
def client(request):
    return request.param


@pytest.fixture
def read(broker, workspace, client):
    """Starts a `KafkaSource` on the test's database, and stops it afterwards."""
    started = []

    def start(*topics, database=workspace.database, **changes):
        given = {"kafka": (broker.bootstrap,), "topic": topics, "kafka_client": client}
        settings = workspace.settings.model_copy(update=given | changes)
        started.append(Reading(Intake(database, Memory(), settings, WallClock())))
        return started[-1]

    yield start
    for reading in started:
        reading.source.stop()
