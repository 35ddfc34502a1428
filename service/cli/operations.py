"""An operation as a command."""

import getpass
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, get_args

import click

from tapshift.service.calling import call
from tapshift.service.catalogue import OPERATIONS, Operation
from tapshift.service.cli.flags import CONFIG, flags_of, given
from tapshift.service.cli.terminal import showing_progress
from tapshift.service.dispatch import options_of, public_fields
from tapshift.service.rendering import Format
from tapshift.settings import Settings, given_settings
from tapshift.settings.section import validated
from tapshift.settings.server import WorkerSettings

_FORMAT = click.Option(
    ["--format", "form"],
    type=click.Choice(get_args(Format)),
    default="table",
    show_default=True,
    help="How to print the result.",
)


def command(name: str) -> click.Command:
    operation = next(operation for operation in OPERATIONS if operation.name == name)
    parameters = [
        *flags_of(Settings, only=["db"]),
        *flags_of(options_of(operation), positional=operation.arguments),
        *(flags_of(WorkerSettings) if operation.parallel else ()),
        _FORMAT,
        CONFIG,
    ]
    return click.Command(name, params=parameters, callback=partial(_run, operation))


def _run(operation: Operation, /, form: Format, config: Path | None, **flags: Any) -> None:
    configured, typed = given_settings(config), given(flags)
    settings = validated(Settings, configured | _among(Settings.model_fields, typed))
    values = _among(public_fields(options_of(operation)), _login() | configured | typed)
    with showing_progress() as progress:
        answer = call(operation, settings, values, form, progress)
    sys.stdout.buffer.write(answer.body)
    sys.stdout.buffer.flush()
    for note in answer.notes:
        click.echo(note, err=True)


def _login() -> dict[str, str]:
    """Who is typing, for the operations that record it. Under sudo, that is who called sudo."""
    with suppress(KeyError, OSError):  # A container's user may have no name.
        return {"user": os.environ.get("SUDO_USER") or getpass.getuser()}
    return {}


def _among(names: Mapping[str, object], values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in names}
