"""A database, as a notebook or a script uses it."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from tapshift.execution import no_progress
from tapshift.service.calling import call
from tapshift.service.catalogue import Operation
from tapshift.service.dispatch import item_type, options_of, public_fields, repeats
from tapshift.service.library.commands import Commands
from tapshift.settings import Settings, given_settings
from tapshift.settings.section import validated


@dataclass(frozen=True)
class City(Commands):
    """It holds the file only during a call, and asks the service while that holds it."""

    path: Path

    def _run(self, operation: Operation, values: Mapping[str, Any]) -> pl.DataFrame:
        section, configured = options_of(operation), given_settings(None)
        settings = validated(Settings, {**configured, "db": self.path})
        given = {
            name: value for name, value in configured.items() if name in public_fields(section)
        }
        for name, value in values.items():
            field = section.model_fields.get(name)
            if field and repeats(field) and isinstance(value, str | PathLike):
                value = [value]
            if field and value and item_type(field) is Path:  # The service has another folder.
                value = list(map(_absolute, value)) if repeats(field) else _absolute(value)
            given[(field and field.alias) or name] = value
        answer = call(operation, settings, given, "arrow", no_progress)
        for note in answer.notes:
            warnings.warn(note, stacklevel=3)
        return pl.read_ipc_stream(answer.body)


def _absolute(path: str | PathLike[str]) -> Path:
    return Path(path).absolute()
