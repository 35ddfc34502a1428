"""What every group of settings, and every command's options, has in common."""

from collections.abc import Callable, Collection, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, ValidationInfo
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


def _split_commas(value: object, info: ValidationInfo) -> object:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple):
        return value
    texts = list(map(str, items))
    whole = info.context() if info.context and any("," in text for text in texts) else ()
    return [part for text in texts for part in split_list(text, whole) if part]


def split_list(text: str, whole: Collection[str]) -> list[str]:
    """Split at each comma that is not inside one of the ids to be kept `whole`.

    >>> split_list("A, Rossio, Norte,B", {"Rossio, Norte"})
    ['A', 'Rossio, Norte', 'B']
    """
    pieces, most = text.split(","), max((one.count(",") for one in whole), default=0) + 1
    parts, at = [], 0
    while at < len(pieces):
        sizes = range(most, 1, -1)
        size = next((n for n in sizes if ",".join(pieces[at : at + n]).strip() in whole), 1)
        parts.append(",".join(pieces[at : at + size]).strip())
        at += size
    return parts


# A list that may also be written `a,b,c`.
CommaList = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_commas)]


SectionT = TypeVar("SectionT", bound=Section)


def validated(
    section: type[SectionT],
    values: Mapping[str, Any],
    ids: Callable[[], Collection[str]] | None = None,
) -> SectionT:
    """Check what a user gave. The complaint repeats no value, since some are secrets.

    `ids` gives those that hold commas, which a list should not split.
    """
    try:
        return section.model_validate(values, context=ids)
    except ValidationError as error:
        raise InputError("; ".join(map(_cause, error.errors()))) from None


def _cause(finding: ErrorDetails) -> str:
    where = ".".join(str(part) for part in finding["loc"])
    plainer = {"extra_forbidden": "no such name", "missing": "this is required"}
    cause = plainer.get(finding["type"], finding["msg"].removeprefix("Value error, "))
    return f"{where}: {cause}" if where else cause
