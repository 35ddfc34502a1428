"""What every group of settings, and every command's options, has in common."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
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


def explain(error: ValidationError) -> InputError:
    """Pydantic's findings as one line. It repeats no value, since some are secrets."""
    causes = []
    for finding in error.errors():
        where = ".".join(str(part) for part in finding["loc"])
        unknown = finding["type"] == "extra_forbidden"
        cause = "no such name" if unknown else finding["msg"].removeprefix("Value error, ")
        causes.append(f"{where}: {cause}" if where else cause)
    return InputError("; ".join(causes))
