"""How a source names and spells its fields."""

import re
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BeforeValidator
from pydantic_settings import NoDecode

from tapshift.errors import InputError
from tapshift.settings.section import Section
from tapshift.zones import zone_named

FieldName = Literal[
    "time", "date", "stop", "id", "route", "mode", "action", "riders", "count", "entries", "exits",
    "end", "category", "service_date", "counter",
]  # fmt: skip
DateOrder = Literal["dmy", "mdy"]
DecimalMark = Literal["point", "comma"]

_COMPOUND = ("id", "counter")  # These may take several columns together.


def _as_pairs(value: object) -> object:
    if isinstance(value, dict):
        return [
            f"{field}={name}"
            for field, names in value.items()
            for name in (names if isinstance(names, list) else [names])
        ]
    return re.split(r",(?=[^,=]*=)", value) if isinstance(value, str) else value


def _check_pairs(pairs: tuple[str, ...]) -> tuple[str, ...]:
    for pair in pairs:
        field, equals, _ = pair.partition("=")
        if not equals or field.strip() not in get_args(FieldName):
            fields = ", ".join(get_args(FieldName))
            raise ValueError(f"write FIELD=NAME, where FIELD is one of {fields}")
    return pairs


def _as_actions(value: object) -> object:
    """Like a `CommaList`, in which an empty item stands for a blank action."""
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple):
        return value
    parts = ([part.strip() for part in str(item).split(",")] for item in items)
    return [action for some in parts for action in list(filter(None, some)) or [""]]


def _check_zone(name: str) -> str:
    try:
        return zone_named(name).key
    except InputError as error:
        raise ValueError(error) from None


_Actions = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_as_actions)]


class MappingSettings(Section):
    column: Annotated[
        tuple[str, ...], NoDecode, BeforeValidator(_as_pairs), AfterValidator(_check_pairs)
    ] = ()
    """FIELD=NAME: the column, or dotted JSON path, that holds a field. `FIELD=` means none does."""

    entry: _Actions = ()
    """The actions that are boardings ('' is a blank one). Other actions are then ignored."""

    exit: _Actions = ()
    """The actions that are exits."""

    source_timezone: Annotated[str, AfterValidator(_check_zone)] | None = None
    """The zone of times that have no offset, if it is not the network's."""

    date_order: DateOrder | None = None
    """Whether 03/04/2025 has the day (dmy) or the month (mdy) first, if the data cannot tell."""

    decimal_mark: DecimalMark | None = None
    """Whether 1.000 is one (point) or a thousand (comma), if the data cannot tell."""

    @property
    def mapped(self) -> dict[str, str]:
        """The name given for each field in `column`. Further columns of a field are numbered.

        >>> MappingSettings(column=("id=device+day", "id=seq", "stop=")).mapped
        {'id': 'device', 'id 2': 'day', 'id 3': 'seq', 'stop': ''}
        """
        names: dict[str, list[str]] = {}
        for field, _, name in (map(str.strip, pair.partition("=")) for pair in self.column):
            if field in _COMPOUND and name:
                names[field] = [*filter(None, names.get(field, ())), *re.split("[+,]", name)]
            else:
                names[field] = [name]
        return {
            f"{field} {number}" if number > 1 else field: name.strip()
            for field, some in names.items()
            for number, name in enumerate(some, 1)
        }

    def parts_of(self, field: str) -> list[str]:
        """The keys of `mapped` that together make a field."""
        return [key for key in self.mapped if key.partition(" ")[0] == field] or [field]
