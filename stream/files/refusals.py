"""Refusing a file that could be read in two ways, with the command that settles it."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any, Self, TypeVar

from tapshift.errors import InputError
from tapshift.settings.section import Section

Remedy = Mapping[str, Any]  # Options to add, by the names of their fields.
SectionT = TypeVar("SectionT", bound=Section)


class UnclearError(InputError):
    """Each remedy is one way to read the file, the likeliest first."""

    def __init__(self, message: str, *remedies: Remedy, header: str = "") -> None:
        super().__init__(message)
        self.remedies, self.header = remedies, header

    @classmethod
    def of(cls, doubts: Sequence["UnclearError"]) -> Self:
        """One error for all. Its remedies differ in the last doubt that leaves a choice."""
        first, *later = doubts
        said = [str(first), *(str(one).replace(f" ({first.header})", "") for one in later)]
        choice = next((one for one in reversed(doubts) if len(one.remedies) > 1), first)
        remedies = (
            reduce(combined, (way if one is choice else one.remedies[0] for one in doubts))
            for way in choice.remedies
        )
        return cls(". Also, ".join(said), *remedies)


def columns_as(**columns: str) -> Remedy:
    return {"column": tuple(f"{field}={name}" for field, name in columns.items())}


def combined(first: Remedy, second: Remedy) -> Remedy:
    """
    >>> combined(columns_as(stop="Stop", id=""), columns_as(stop="Station") | {"wide": "time"})
    {'column': ('id=', 'stop=Station'), 'wide': 'time'}
    """
    both = {**first, **second}
    for name in (
        first.keys() & second.keys() & {"column", "stop_column", "entry", "exit", "missing"}
    ):
        anew = {value.partition("=")[0] for value in second[name]}
        kept = (value for value in first[name] if value.partition("=")[0] not in anew)
        both[name] = (*kept, *second[name])
    return both


def amended(settings: SectionT, remedy: Remedy) -> SectionT:
    return settings.model_copy(update=combined(dict(settings), remedy))


@contextmanager
def needing_zone(needed: bool) -> Iterator[None]:
    """Refuse a first load that has no time zone, together with any doubt about its files."""
    no_zone = UnclearError(
        "a new database needs the network's time zone, which cannot change once there are counts: "
        "give its IANA name, such as Europe/Lisbon, with `--timezone`",
        {"timezone": "ZONE"},
    )
    try:
        yield
    except UnclearError as doubt:
        raise UnclearError.of([doubt, no_zone]) if needed else doubt from None
    if needed:
        raise no_zone


@contextmanager
def advising(options: Section, database: Path | None) -> Iterator[None]:
    """End each refusal with the whole `load` command for each of its remedies."""
    try:
        yield
    except UnclearError as error:
        given = options.model_dump(exclude_defaults=True)
        files = given.pop("files", ())
        commands = [
            _command(files, combined({"db": database or "FILE", **given}, remedy))
            for remedy in error.remedies
        ]
        raise InputError(f"{error}. Run: {'  Or: '.join(commands)}") from None


def _command(files: Sequence[Path], options: Remedy) -> str:
    words = ["tapshift", "load", *map(str, files)]
    for name, value in options.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            for one in value if isinstance(value, tuple) else [value]:
                words += [f"--{flag}", str(one)]
    return shlex.join(words)
