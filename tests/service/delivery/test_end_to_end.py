"""From simulated taps, through the real intake and detector, to a webhook."""

from dataclasses import replace
from datetime import timedelta

import polars as pl
import pytest

from tapshift.service.jobs.detection import DetectionJob
from tapshift.service.simulator.demand import Disruption, Simulation
from tapshift.store.incidents import read_incidents
from tapshift.stream.ingest.batch import Batch
from tests.support.alerting import Desk

MINUTE = timedelta(minutes=1)


class City:
    """Four weeks of history up to now, and a service that watches what follows."""

    def __init__(self, workspace, **settings):
        self.desk = Desk(workspace, **settings)
        self.simulation = Simulation(workspace.history.calendar(), stops=30, riders_a_day=100_000)
        self.busiest = self.simulation.layout.top_k(1, by="share")["stop"].item()
        self._intake = workspace.intake
        now = self.desk.now
        self._take("file", self.simulation.grouped_taps(now - timedelta(weeks=4), now).drop("id"))
        self.restart()

    def restart(self):
        self._detection = DetectionJob(self.desk.workspace)
        self.desk.restart()

    def close_busiest(self, after, lasting):
        start = self.desk.now + after * MINUTE
        closure = Disruption([self.busiest], 0, start, start + lasting * MINUTE)
        self.simulation = replace(self.simulation, disruptions=[closure])

    def play(self, minutes, step=1):
        """Every `step` minutes, those minutes' taps arrive and the jobs run."""
        for _ in range(minutes // step):
            start = self.desk.now
            self.desk.workspace.clock.time += step * MINUTE
            self._take("http", self.simulation.taps(start, self.desk.now))
            self._detection.run()
            self.desk.deliver()

    def _take(self, source, taps):
        self._intake.take(Batch(source, taps, pl.int_range(taps.height, eager=True)))


@pytest.mark.parametrize("minutes_into_interval", [0, 2, 4])
def test_a_busy_station_that_closes_reaches_a_webhook_within_ten_minutes(
    workspace, receiver, minutes_into_interval
):
    city = City(workspace, webhook=receiver.url)
    city.close_busiest(after=5 + minutes_into_interval, lasting=60)
    city.play(5 + minutes_into_interval)
    assert receiver.events == []
    minutes = 0
    while not receiver.events and minutes < 10:
        city.play(1)
        minutes += 1
    print(f"closed {minutes_into_interval} minutes into an interval; told {minutes} minutes later")
    assert receiver.changes == ["opened"]
    incident = receiver.events[0]["data"]
    assert (incident["kind"], incident["stops"][0]["stop"]) == ("drop", city.busiest)


def test_a_closure_across_a_restart_fires_throughout_and_is_told_once(
    workspace, receiver, alertmanager
):
    city = City(workspace, webhook=receiver.url, alertmanager=alertmanager.start().url)
    city.close_busiest(after=5, lasting=40)
    city.play(15)
    (alert,) = alertmanager.firing()
    city.restart()
    for _ in range(6):
        city.play(5, step=5)
        (firing,) = alertmanager.firing()  # Another as its severity rises, but never two.
        assert firing["labels"]["incident"] == alert["labels"]["incident"]
    city.play(180, step=20)
    assert alertmanager.firing() == []
    assert [change for change in receiver.changes if change != "updated"] == ["opened", "resolved"]


@pytest.mark.parametrize(("lasting", "told"), [(40, []), (600, ["opened"])])
def test_a_backlog_tells_only_of_a_closure_that_is_still_going(workspace, receiver, lasting, told):
    city = City(workspace, webhook=receiver.url)
    city.play(5)
    city.close_busiest(after=10, lasting=lasting)
    city.play(120, step=120)
    city.play(3)
    with workspace.database.read() as reader:
        assert [incident.kind for incident in read_incidents(reader)] == ["drop"]
    assert receiver.changes == told
