from contextlib import closing

import polars as pl
import pytest

from tapshift.stream.ingest.decoding import decode
from tapshift.stream.ingest.intake import Intake
from tapshift.stream.schemas.wire import Transcoder
from tests.support.registry import LocalRegistry, apicurio


@pytest.fixture
def registry():
    with closing(LocalRegistry()) as running:
        yield running


@pytest.fixture(scope="session")
def real_registry(tmp_path_factory):
    with apicurio(tmp_path_factory.mktemp("apicurio")) as url:
        yield url


@pytest.fixture
def count(workspace):
    """Takes payloads in, and returns for each the fields asked for, or why it was not counted."""

    def take(url, payloads, fields=("time", "stop"), **changes):
        settings = type(workspace.settings)(timezone="Europe/Lisbon", **changes)
        messages = pl.DataFrame({"offset": range(len(payloads))}).with_columns(
            payload=pl.Series(payloads, dtype=pl.Binary)
        )
        batch = decode("kafka:taps", messages, settings, url and Transcoder(url, settings))
        intake = Intake(workspace.database, workspace.memory, settings, workspace.clock)
        return [
            tap["outcome"] or tuple(tap[field] for field in fields)
            for tap in intake.take_each(batch).to_dicts()
        ]

    return take
