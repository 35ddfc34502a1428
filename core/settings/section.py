"""What every group of settings, and every command's options, has in common."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import NoDecode

from tapshift.errors import InputError


class Section(BaseModel):
    """A field's name is its TOML key, its `TAPSHIFT_*` variable, its flag and its HTTP
    parameter; the docstring under it is its help."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        validate_by_name=True,
        hide_input_in_errors=True,
        defer_build=True,
    )


def _split_commas(value: object) -> object:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple):
        return value
    return [part.strip() for item in items for part in str(item).split(",") if part.strip()]


# A list that may also be written `a,b,c`.
CommaList = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_commas)]


SectionT = TypeVar("SectionT", bound=Section)


def validated(section: type[SectionT], values: Mapping[str, Any]) -> SectionT:
    """Check what a user gave. The complaint repeats no value, since some are secrets."""
    try:
        return section.model_validate(values)
    except ValidationError as error:
        raise InputError("; ".join(map(_cause, error.errors()))) from None


def _cause(finding: ErrorDetails) -> str:
    where = ".".join(str(part) for part in finding["loc"])
    plainer = {"extra_forbidden": "no such name", "missing": "this is required"}
    cause = plainer.get(finding["type"], finding["msg"].removeprefix("Value error, "))
    return f"{where}: {cause}" if where else cause
