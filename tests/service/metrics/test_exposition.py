import math
import re
import threading
from dataclasses import replace
from datetime import timedelta

import polars as pl
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tapshift.service.incidents import lifecycle
from tapshift.service.jobs import demand
from tapshift.service.metrics import Metrics
from tapshift.service.scheduler import JobRecord
from tapshift.settings import Settings
from tapshift.stops import STOPS_SCHEMA, Stops
from tapshift.store.forecasts import Accuracy, write_accuracy
from tapshift.store.offsets import Checkpoint, Gap, write_checkpoints, write_gap
from tapshift.store.stops import write_stops
from tapshift.stream.ingest.batch import Batch
from tests.support.alerting import HOSTILE_NAMES, Desk, ended, incident
from tests.support.monitoring import promtool
from tests.support.needs import ROOT


def exposition(workspace, jobs=None):
    return Metrics(workspace, jobs or {}).exposition().decode()


def scrape(workspace, jobs=None):
    """Values by name, without the prefix, and label values in the order of the labels' names."""
    return {
        (sample.name.removeprefix("tapshift_"), *dict(sorted(sample.labels.items())).values()): (
            sample.value
        )
        for family in text_string_to_metric_families(exposition(workspace, jobs))
        for sample in family.samples
    }


def take(workspace, records, source="http", **options):
    records = pl.DataFrame(records)
    batch = Batch(source, records, pl.int_range(records.height, eager=True), **options)
    workspace.intake.take(batch)


@pytest.fixture
def city(workspace):
    """Three stops with 120, 240 and 360 riders an hour, the last closed for two hours."""
    now = workspace.clock.now()
    stops = [
        {"stop": f"S{index}", "name": name, "lines": [name, "all"], "mode": "metro"}
        for index, name in enumerate(HOSTILE_NAMES)
    ]
    with workspace.database.write() as transaction:
        write_stops(transaction, Stops(pl.DataFrame(stops, STOPS_SCHEMA)))
    taps = [
        {"time": now - timedelta(minutes=5 * step), "stop": f"S{index}", "riders": 10 * index + 10}
        for step in range(1, 21 * 288)
        for index in range(3)
        if index < 2 or step > 24
    ]
    take(workspace, taps, "file")
    workspace.clock.time += timedelta(minutes=2)
    return workspace


def test_every_metric_is_there_from_the_start_well_formed_and_documented(workspace):
    text = exposition(workspace, {"detection": JobRecord()})
    promtool("check", "metrics", text=text)
    names = set(re.findall(r"^# TYPE (\w+)", text, re.MULTILINE))
    assert all(name.startswith("tapshift_") for name in names)
    documented = re.findall(r"`(tapshift_\w+)`", (ROOT / "docs/metrics.md").read_text())
    assert {name for name in names if "_process_" not in name} == {
        name for name in documented if "_process_" not in name
    }
    values = scrape(workspace)
    assert values["incidents_open", "feed", "critical"] == 0
    assert values["ingest_records_total", "rejected", "http"] == 0
    assert values["detector_learning",] == 1
    assert math.isnan(values["network_expected_riders",])


def test_intake_totals_add_up_and_do_not_fall_when_a_reject_is_read_again(workspace):
    now = workspace.clock.now()
    tap = {"id": "1", "time": now.isoformat(), "stop": "A"}
    take(
        workspace,
        [{"id": "2", "time": "soon", "stop": "A"}, tap, tap, tap | {"id": "3", "stop": None}],
    )
    values = scrape(workspace)
    outcomes = ("counted", "repeated", "ignored", "rejected")
    assert [values["ingest_records_total", outcome, "http"] for outcome in outcomes] == [2, 1, 0, 1]
    assert [value for key, value in values.items() if key[0] == "ingest_rejects_total"] == [1]
    assert values["ingest_unlocated_total", "http"] == 1
    assert values["ingest_newest_tap_timestamp_seconds", "http"] == now.timestamp()

    take(workspace, [tap | {"id": "2"}], retry=True)
    values = scrape(workspace)
    assert [values["ingest_records_total", outcome, "http"] for outcome in outcomes] == [3, 1, 0, 1]


def test_kafka_lag_and_gaps(workspace):
    workspace, now = replace(workspace, settings=Settings(topic="taps")), workspace.clock.now()
    with workspace.database.write() as transaction:
        marks = [Checkpoint("taps", number, None, 150, 200, now, now) for number in range(2)]
        write_checkpoints(transaction, [*marks, Checkpoint("former", 0, None, 0, 999, now)])
        write_gap(transaction, Gap("taps", 0, now, "expired", 100, 150, 50))
    values = scrape(workspace)
    assert values["kafka_lag_messages",] == 100
    assert values["kafka_missed_messages_total",] == 50
    assert values["kafka_caught_up_timestamp_seconds",] == now.timestamp()
    assert values["ingest_records_total", "counted", "kafka:taps"] == 0


def test_forecast_error_is_unknown_until_it_is_scored(workspace):
    assert math.isnan(scrape(workspace)["forecast_error_ratio", "1"])
    with workspace.database.write() as transaction:
        write_accuracy(transaction, [Accuracy(1, 0.08, 0.91, 28), Accuracy(2, 0.1, None, 27)])
    values = scrape(workspace)
    assert [values["forecast_error_ratio", ahead] for ahead in "12"] == [0.08, 0.1]
    assert values["forecast_coverage_ratio", "1"] == 0.91


def test_each_job_shows_its_record(workspace):
    now = workspace.clock.now()
    record = JobRecord(runs=4, failures=1, seconds=10, last_seconds=2, last_success=now)
    values = scrape(workspace, {"watches": record})
    assert {key[0]: value for key, value in values.items() if key[1:] == ("watches",)} == {
        "job_duration_seconds_count": 4,
        "job_duration_seconds_sum": 10,
        "job_failures_total": 1,
        "job_last_duration_seconds": 2,
        "job_last_success_timestamp_seconds": now.timestamp(),
    }


def test_incidents_and_deliveries_whose_totals_outlive_the_messages(workspace, receiver):
    desk = Desk(workspace, webhook=receiver.url)
    over = incident(desk.now, id="over")
    desk.record(over, ended(over, desk.now), incident(desk.now), incident(desk.now, id="seen"))
    desk.deliver()
    receiver.status = 500
    lifecycle.acknowledge(desk.workspace, "seen")
    desk.deliver(seconds=30)
    values = scrape(desk.workspace)
    assert values["incidents_opened_total", "drop"] == 3
    assert values["incidents_open", "drop", "minor"] == 2
    assert values["incidents_unacknowledged", "drop", "minor"] == 1
    assert values["incident_affected_riders", "drop", "minor"] == 2 * 397
    assert values["deliveries_total", "failed", "webhook"] == 1
    assert values["outbox_messages", "webhook"] == 1
    assert values["outbox_oldest_age_seconds", "webhook"] == 30

    desk.deliver(days=100)
    values = scrape(desk.workspace)
    assert values["deliveries_total", "delivered", "webhook"] == 4
    assert values["deliveries_total", "dropped", "webhook"] == 1


def test_demand_by_mode_and_line_with_no_stops_unless_asked(city):
    job = demand.DemandJob(city)
    assert [job.run(), job.run()] == [True, False]
    values = scrape(city)
    assert values["network_observed_riders",] == values["mode_observed_riders", "metro"] == 360
    assert values["line_expected_riders", "all"] == pytest.approx(720, rel=0.05)
    assert [values["line_observed_riders", name] for name in HOSTILE_NAMES] == [120, 240, 0]
    assert values["detector_learning",] == 0
    assert not any(key[0].startswith("stop_") for key in values)


def test_places_are_capped_keeping_the_busiest_even_while_closed(city, monkeypatch):
    monkeypatch.setattr(demand, "MOST_LINES", 1)
    demand.DemandJob(replace(city, settings=Settings(metrics_stops=2))).run()
    promtool("check", "metrics", text=exposition(city))
    assert {key: value for key, value in scrape(city).items() if "_observed_" in key[0]} == {
        ("network_observed_riders",): 360,
        ("mode_observed_riders", "metro"): 360,
        ("line_observed_riders", "all"): 360,
        ("stop_observed_riders", HOSTILE_NAMES[1], "S1"): 240,
        ("stop_observed_riders", HOSTILE_NAMES[2], "S2"): 0,
    }


def test_a_scrape_does_not_wait_for_the_writer(workspace):
    scrapes = []
    with workspace.database.write() as transaction:
        lifecycle.record(workspace, transaction, incident(workspace.clock.now()))
        scraper = threading.Thread(target=lambda: scrapes.append(scrape(workspace)))
        scraper.start()
        scraper.join(60)
        assert [values["incidents_open", "drop", "minor"] for values in scrapes] == [0]
