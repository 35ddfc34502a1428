"""From an operation's name and a user's raw values to the bytes of its answer."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import UnionType
from typing import Annotated, Any, Union, cast, get_args, get_origin, get_type_hints

from pydantic.fields import FieldInfo

from tapshift.service.catalogue import Operation
from tapshift.service.rendering import Form, render
from tapshift.service.report import Report
from tapshift.service.workspace import Workspace
from tapshift.settings.section import Section, validated


@dataclass(frozen=True)
class Answer:
    body: bytes
    notes: Sequence[str]


def function_of(operation: Operation) -> Callable[[Workspace, Any], Report]:
    function = pkgutil.resolve_name(f"tapshift.service.operations.{operation.target}")
    return cast("Callable[[Workspace, Any], Report]", function)


def options_of(operation: Operation) -> type[Section]:
    _workspace, options, _report = get_type_hints(function_of(operation)).values()
    return cast(type[Section], options)


def perform(
    workspace: Workspace, operation: Operation, values: Mapping[str, Any], form: Form
) -> Answer:
    options = validated(options_of(operation), values, workspace.history.ids_with_commas)
    report = function_of(operation)(workspace, options)
    return Answer(render(report, form, workspace.history.calendar().timezone), report.notes)


def public_fields(section: type[Section]) -> dict[str, FieldInfo]:
    """A section's fields, by the names that users give them."""
    return {field.alias or name: field for name, field in section.model_fields.items()}


def plain_type(annotation: Any) -> Any:
    """A field's type without its annotations and its `| None`."""
    members = [member for member in get_args(annotation) if member is not type(None)]
    wrapped = get_origin(annotation) in (Annotated, Union, UnionType)
    return plain_type(members[0]) if wrapped else annotation


def repeats(field: FieldInfo) -> bool:
    """Whether a field may be given several times."""
    return get_origin(plain_type(field.annotation)) in (tuple, list, dict, frozenset)


def item_type(field: FieldInfo) -> Any:
    """The type of a field, or of each of its values if it may be given several times."""
    kind = plain_type(field.annotation)
    return (
        plain_type(get_args(kind)[-1 if get_origin(kind) is dict else 0])
        if repeats(field)
        else kind
    )
