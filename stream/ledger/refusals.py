"""Refusing a file whose riders could count twice, with the options that settle it."""

from datetime import datetime

import polars as pl

from tapshift.calendar import Calendar
from tapshift.errors import InputError

REPLACE = (
    "`--replace` to put the file in place of what is stored for its stops and times "
    "(with `--dry-run`, to see how many riders go)"
)
ADD = "`--add` if they are other riders"
NO_STOP = f"{ADD}, or `--instead-of LOAD` to swap it for a load that `tapshift loads` lists"


class OverlapError(InputError):
    def __init__(self, overlap: str, remedy: str = REPLACE) -> None:
        super().__init__(f"{overlap}, so riders could count twice: give {remedy}")


def first_clash(clashes: pl.DataFrame, calendar: Calendar) -> str:
    first = clashes.sort("time", "stop").row(0, named=True)
    where = f"stop {first['stop']!r}" if first["stop"] else "no stop"
    return f"first at {local(first['time'], calendar)} for {where}"


def local(time: datetime, calendar: Calendar) -> str:
    return time.astimezone(calendar.zone).isoformat(timespec="minutes")
