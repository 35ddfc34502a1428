"""How a source names and spells its fields."""

from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BeforeValidator
from pydantic_settings import NoDecode

from tapshift.errors import InputError
from tapshift.settings.section import Section
from tapshift.zones import zone_named

FieldName = Literal[
    "time", "date", "stop", "id", "route", "mode", "action", "riders", "count", "entries", "exits",
    "end", "service_date", "counter",
]  # fmt: skip
DateOrder = Literal["dmy", "mdy"]
DecimalMark = Literal["point", "comma"]


def _as_pairs(value: object) -> object:
    if isinstance(value, dict):
        return [f"{field}={name}" for field, name in value.items()]
    return value.split(",") if isinstance(value, str) else value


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
        """The name given for each field in `column`."""
        pairs = (pair.partition("=") for pair in self.column)
        return {field.strip(): name.strip() for field, _, name in pairs}
