"""Fixtures for tests against a real broker. Mark those `xdist_group("kafka")` to share one."""

import pytest

from tests.support.broker import Broker


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("broker")) as running:
        yield running


@pytest.fixture
def topic(broker):
    """The name of a new topic with three partitions."""
    return broker.create_topic(partitions=3)
