"""How a source names and spells its fields."""

from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BeforeValidator
from pydantic_settings import NoDecode

from tapshift.settings.section import CommaList, Section

FieldName = Literal[
    "time", "date", "stop", "id", "route", "mode", "action", "riders", "count", "entries", "exits",
    "end",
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


class MappingSettings(Section):
    column: Annotated[
        tuple[str, ...], NoDecode, BeforeValidator(_as_pairs), AfterValidator(_check_pairs)
    ] = ()
    """FIELD=NAME: the column, or dotted JSON path, that holds a field. `FIELD=` means none does."""

    entry: CommaList = ()
    """The actions that are boardings. Once these are given, other actions are ignored."""

    exit: CommaList = ()
    """The actions that are exits."""

    date_order: DateOrder | None = None
    """Whether 03/04/2025 has the day (dmy) or the month (mdy) first, if the data cannot tell."""

    decimal_mark: DecimalMark | None = None
    """Whether 1.000 is one (point) or a thousand (comma), if the data cannot tell."""

    @property
    def mapped(self) -> dict[str, str]:
        """The name given for each field in `column`."""
        pairs = (pair.partition("=") for pair in self.column)
        return {field.strip(): name.strip() for field, _, name in pairs}
