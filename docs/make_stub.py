"""Prints service/library/commands.pyi, from the same definitions that make the command line."""

from datetime import date
from pathlib import Path
from typing import Literal, get_args, get_origin

from tapshift.service.catalogue import OPERATIONS
from tapshift.service.dispatch import item_type, options_of, plain_type, repeats

HEAD = """\
# Made by `make reference`.
# fmt: off
from collections.abc import Mapping, Sequence
from datetime import date
from os import PathLike
from typing import Any, Literal

import polars as pl

from tapshift.service.catalogue import Operation

class Commands:
    def _run(self, operation: Operation, values: Mapping[str, Any]) -> pl.DataFrame: ...
"""
SPELLINGS = {
    bool: "bool",
    int: "int",
    float: "float",
    date: "date | str",
    Path: "str | PathLike[str]",
}


def spelling(field):
    item = item_type(field)
    if get_origin(plain_type(field.annotation)) is dict:
        return "Mapping[str, Any] | Sequence[str]"
    choices = get_args(item) if get_origin(item) is Literal else ()
    one = f"Literal[{', '.join(map(repr, choices))}]" if choices else SPELLINGS.get(item, "str")
    return f"{one} | Sequence[{one}]" if repeats(field) else one


def method(operation):
    fields = options_of(operation).model_fields
    named = [name for name in fields if name not in operation.arguments]
    parameters = [
        f"{name}: {spelling(fields[name])}{'' if fields[name].is_required() else ' = ...'}"
        if name in fields
        else name
        for name in ["self", *operation.arguments, *["*"] * bool(named), *named]
    ]
    lines = "".join(f"        {parameter},\n" for parameter in parameters)
    name = operation.name.replace(" ", "_")
    return f'    def {name}(\n{lines}    ) -> pl.DataFrame:\n        """{operation.summary}"""\n'


def stub():
    return HEAD + "".join(map(method, OPERATIONS))


if __name__ == "__main__":
    print(stub(), end="")
