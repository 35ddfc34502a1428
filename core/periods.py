"""Spans of days and bands of hours, as users write them."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any, Self

from pydantic import GetPydanticSchema
from pydantic_core import core_schema

from tapshift.calendar import Calendar
from tapshift.errors import InputError

_YEARS = range(1970, 2200)


@dataclass(frozen=True)
class Period:
    """Service days from `first` to `last`, both included.

    >>> len(Period.parse("2019-10-01..2019-10-31"))
    31
    """

    first: date
    last: date

    def __post_init__(self) -> None:
        if self.last < self.first:
            raise InputError(f"the period {self} ends before it starts")

    @classmethod
    def parse(cls, text: str) -> Self:
        first, dots, last = text.partition("..")
        try:
            return cls(
                *(date.fromisoformat(end.strip()) for end in (first, last if dots else first))
            )
        except ValueError:
            raise InputError(
                f"{text!r} is not a period: write two dates, as in 2025-10-01..2025-10-31"
            ) from None

    def days(self) -> list[date]:
        return [self.first + timedelta(days=offset) for offset in range(len(self))]

    def __len__(self) -> int:
        return (self.last - self.first).days + 1

    def __contains__(self, day: date) -> bool:
        return self.first <= day <= self.last

    def __str__(self) -> str:
        return f"{self.first}..{self.last}"


@dataclass(frozen=True)
class HourBand:
    """Local clock hours from `start` up to `end`. It may run past midnight.

    >>> HourBand.parse("22-02").hours()
    [22, 23, 0, 1]
    """

    start: int
    end: int

    def __post_init__(self) -> None:
        if not (0 <= self.start < 24 and 0 <= self.end <= 24) or self.start == self.end:
            raise InputError(f"{self} is not a band of hours: give two different hours, 0 to 24")

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"(\d\d?)(?::00)?\s*(?:-|\.\.)\s*(\d\d?)(?::00)?", text.strip())
        if match is None:
            raise InputError(f"{text!r} is not a band of hours: write whole hours, as in 07-10")
        return cls(int(match[1]), int(match[2]))

    def hours(self) -> list[int]:
        length = (self.end - self.start) % 24 or 24
        return [(self.start + offset) % 24 for offset in range(length)]

    def __str__(self) -> str:
        return f"{self.start:02}-{self.end:02}"


def written_as_text(kind: Any) -> GetPydanticSchema:
    """Let a type with `parse` and `__str__` stand in settings and options as its own text."""

    def parse(value: object) -> object:
        try:
            return value if isinstance(value, kind) else kind.parse(str(value))
        except InputError as error:
            raise ValueError(str(error)) from None

    return GetPydanticSchema(
        lambda _type, _handler: core_schema.no_info_plain_validator_function(
            parse,
            json_schema_input_schema=core_schema.str_schema(),
            serialization=core_schema.to_string_ser_schema(),
        )
    )


PeriodText = Annotated[Period, written_as_text(Period)]
HourBandText = Annotated[HourBand, written_as_text(HourBand)]


def instant(text: str, calendar: Calendar, *, ends: bool) -> datetime:
    """One edge of a span, written as a local time or as a service day, which it includes.

    >>> instant("2025-06-07", Calendar("Europe/Lisbon"), ends=True).isoformat()
    '2025-06-08T02:00:00+00:00'
    """
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        moment = None
    if moment is None or moment.year not in _YEARS:
        raise InputError(f"{text!r} is not a day or a time: write 2025-06-07 or 2025-06-07T22:00")
    if len(text.strip()) <= len("2025-06-07"):
        return (calendar.end_of if ends else calendar.start_of)(moment.date())
    return moment.replace(tzinfo=moment.tzinfo or calendar.zone).astimezone(UTC)
