"""`tapshift serve`."""

from pathlib import Path
from typing import Any

import click

from tapshift.clock import WallClock
from tapshift.service.calling import database_of
from tapshift.service.cli.flags import CONFIG, flags_of, given
from tapshift.service.cli.terminal import start_logging
from tapshift.service.running import serve
from tapshift.settings import Settings, read_settings


def command(name: str) -> click.Command:
    flags = sorted(flags_of(Settings), key=lambda flag: flag.name != "db")
    return click.Command(name, params=[*flags, CONFIG], callback=_run)


def _run(config: Path | None, **flags: Any) -> None:
    settings = read_settings(config, **given(flags))
    start_logging()
    serve(database_of(settings), settings, WallClock())
