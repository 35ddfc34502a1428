"""A feed that stops and resumes, from a real broker to the page."""

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.support.needs import eventually
from tests.support.topics import Reading, producer
from tests.support.town import MINUTE, Town, at

pytestmark = pytest.mark.xdist_group("kafka")


def test_an_outage_is_unknown_until_its_backlog_arrives(
    tab, site, workspace, tmp_path, broker, request
):
    topic = broker.create_topic(**{"retention.ms": "-1"})  # The town's clock is long past.
    town, sender = Town(workspace, tmp_path), producer(broker)
    town.load(at(3, 3), at(12, 9))
    town.restart(kafka=(broker.bootstrap,), topic=(topic,))
    reading = Reading(town.workspace.intake)
    request.addfinalizer(reading.source.stop)
    site.show(town.workspace, lambda: reading.source.problem)

    def run_until(now, taps=None):
        workspace.clock.time = now - MINUTE
        for tap in taps.iter_slices(1) if taps is not None else ():
            sent = int(tap["time"].item().timestamp() * 1000)
            sender.produce(topic, tap.write_ndjson().strip(), timestamp=sent)
        assert sender.flush(60) == 0
        workspace.clock.time = now
        eventually(lambda: reading.caught_up_at == now)
        town.job.run()

    run_until(at(12, 9, 16), town.taps(at(12, 9), at(12, 9, 15)))
    view = tab.open("now")
    expect(view.locator("h1 .badge")).to_have_text("Live")

    run_until(at(12, 9, 41))
    tab.refresh()
    expect(view.locator("h1 .badge")).to_have_text("Feed silent")
    expect(tab.card("1 open incident")).to_contain_text("feed fell silent")
    assert set(tab.rows("Furthest from expected")["state"]) == {"unknown"}

    run_until(at(12, 9, 46), town.taps(at(12, 9, 15), at(12, 9, 45)))
    tab.refresh()
    expect(view.locator(".all-clear")).to_be_visible()
    expect(view.locator(".notice")).to_have_count(0)
    riders = town.taps(at(12, 3), at(12, 9, 45)).select(pl.sum("riders")).item()
    expect(tab.figure("Riders so far today")).to_have_text(f"{riders:,}")
    expect(tab.card("Feed health")).to_contain_text(f"kafka:{topic}")
