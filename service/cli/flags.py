"""Flags made from the fields of a `Section`, which alone checks their values."""

from collections.abc import Collection, Mapping
from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from tapshift.daytypes import DayType
from tapshift.periods import HourBand, Period
from tapshift.service.dispatch import item_type, public_fields, repeats
from tapshift.settings.section import Section

_PLACEHOLDERS = {
    int: "N",
    float: "NUMBER",
    date: "DATE",
    datetime: "TIME",
    Path: "PATH",
    Period: "DATE..DATE",
    HourBand: "HH-HH",
    DayType: "DAYS",
}

CONFIG = click.Option(
    ["--config"],
    type=click.Path(path_type=Path),
    envvar="TAPSHIFT_CONFIG",
    help="A TOML file of settings.",
)


def flags_of(
    section: type[Section], *, only: Collection[str] = (), positional: Collection[str] = ()
) -> list[click.Parameter]:
    return [
        _argument(name, field) if name in positional else _option(name, field)
        for name, field in public_fields(section).items()
        if (name in only or not only) and not _holds_tables(field)
    ]


def given(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Only the flags that were typed, so that the others leave settings and defaults alone."""
    return {name: value for name, value in flags.items() if value is not None and value != ()}


def _holds_tables(field: FieldInfo) -> bool:
    """Such a setting belongs in the TOML file."""
    item = item_type(field)
    return isinstance(item, type) and issubclass(item, BaseModel)


def _converter(field: FieldInfo) -> Any:
    # A running service, which may do the work, has another working directory.
    return (lambda text: str(Path(text).absolute())) if item_type(field) is Path else str


def _argument(name: str, field: FieldInfo) -> click.Argument:
    count = -1 if repeats(field) else 1
    return click.Argument([name], nargs=count, required=field.is_required(), type=_converter(field))


def _option(name: str, field: FieldInfo) -> click.Option:
    flag, kind = name.replace("_", "-"), item_type(field)
    text = " ".join((field.description or "").split())
    if kind is bool:
        switch = f"--{flag}/--no-{flag}" if field.default is not False else f"--{flag}"
        return click.Option([switch], is_flag=True, default=None, help=text)
    if field.is_required():
        text += "  [required]"
    elif field.default not in (None, (), {}, date.min, date.max) and not field.default_factory:
        default = ",".join(map(str, field.default)) if repeats(field) else field.default
        text += f"  [default: {default}]"
    choices = "|".join(map(str, get_args(kind))) if get_origin(kind) is Literal else None
    return click.Option(
        [f"--{flag}"],
        multiple=repeats(field),
        type=_converter(field),
        metavar=choices or _PLACEHOLDERS.get(kind, "TEXT"),
        help=text,
    )
