"""`tapshift restore`. It is no operation, since those need a database that opens."""

from pathlib import Path
from typing import Any

import click

from tapshift.clock import WallClock
from tapshift.errors import InputError
from tapshift.service.calling import database_of
from tapshift.service.cli.flags import CONFIG, flags_of, given
from tapshift.settings import Settings, read_settings
from tapshift.store.restore import newest_backup, restore


def command(name: str) -> click.Command:
    backup = click.Argument(["backup"], required=False, type=click.Path(path_type=Path))
    flags = flags_of(Settings, only=["db"])
    return click.Command(name, params=[backup, *flags, CONFIG], callback=_run)


def _run(backup: Path | None, config: Path | None, **flags: Any) -> None:
    settings = read_settings(config, **given(flags))
    database, backup = database_of(settings), backup or settings.backup_dir
    if backup is None:
        raise InputError("name a backup, or a folder of scheduled ones")
    now = WallClock().now()
    if backup.is_dir():
        backup = newest_backup(backup, now)
    aside = restore(backup, database, now)
    click.echo(f"Restored {database} from {backup}.")
    if aside:
        click.echo(f"What was there is now {aside}.")
