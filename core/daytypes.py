"""Which days are comparable with each other."""

from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Annotated, Self

from tapshift.errors import InputError
from tapshift.periods import written_as_text

if TYPE_CHECKING:
    from tapshift.calendar import Calendar

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_HOLIDAY = len(_WEEKDAYS)
_KINDS_BY_NAME = {
    "midweek": {1, 2, 3},
    "weekday": {0, 1, 2, 3, 4},
    "weekend": {5, 6},
    "holiday": {_HOLIDAY},
    "all": set(range(_HOLIDAY + 1)),
    **{name: {number} for number, day in enumerate(_WEEKDAYS) for name in (day, day[:3])},
}


@dataclass(frozen=True)
class DayType:
    """A set of weekdays. A holiday belongs to `holiday` and `all`, and not to its weekday.

    >>> DayType.parse("Sat, sunday").names
    ('sat', 'sunday')
    """

    names: tuple[str, ...] = ("midweek",)

    @classmethod
    def parse(cls, text: str) -> Self:
        names = tuple(name.strip().lower().removesuffix("s") for name in text.split(","))
        if not all(name in _KINDS_BY_NAME for name in names):
            raise InputError(
                f"{text!r} is not a day type: use midweek, weekday, weekend, holiday, all, "
                "or days such as mon,fri"
            )
        return cls(names)

    def includes(self, day: date, calendar: "Calendar") -> bool:
        kind = _HOLIDAY if calendar.holiday(day) else day.weekday()
        return any(kind in _KINDS_BY_NAME[name] for name in self.names)

    def __str__(self) -> str:
        return ",".join(self.names)


DayTypeText = Annotated[DayType, written_as_text(DayType)]
