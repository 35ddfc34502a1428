"""`tapshift demo`."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from tapshift.clock import WallClock
from tapshift.service.cli.flags import flags_of, given
from tapshift.service.cli.terminal import start_logging
from tapshift.service.demo import simulated_feed
from tapshift.service.running import serve
from tapshift.service.simulator.playing import zone_where_it_is_morning
from tapshift.settings import Settings, given_settings
from tapshift.settings.delivery import DeliverySettings
from tapshift.settings.metrics import MetricSettings
from tapshift.settings.section import validated
from tapshift.settings.server import ServerSettings


def command(name: str) -> click.Command:
    sections = (ServerSettings, DeliverySettings, MetricSettings)
    flags = [flag for section in sections for flag in flags_of(section)]
    return click.Command(name, params=flags, callback=_run)


def _run(**flags: Any) -> None:
    # A real database, broker or pager that the environment names must never meet made-up taps.
    listening = {
        name: value
        for name, value in given_settings().items()
        if name in ServerSettings.model_fields
    }
    zone = zone_where_it_is_morning(WallClock().now())
    settings = validated(Settings, listening | given(flags) | {"timezone": zone})
    start_logging()
    click.echo("Simulating seven weeks of a city's taps. Ctrl-C stops the demo.", err=True)
    with TemporaryDirectory(prefix="tapshift-demo-") as folder, suppress(KeyboardInterrupt):
        serve(Path(folder, "demo.duckdb"), settings, WallClock(), simulated_feed)
