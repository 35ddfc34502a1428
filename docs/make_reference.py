"""Prints reference.md, from the same definitions that make the command line."""

import click

from tapshift.service.cli import SUMMARIES, tapshift

INTRODUCTION = """\
# Reference

Made from the code by `make reference`. Every command that prints results also takes `--db`,
`--format` and `--config`. The options of `serve` are the [settings](api.md#settings); the others'
are also their HTTP parameters.
"""
SHARED = {"db", "form", "config"}


def section(name: str) -> str:
    context = click.Context(tapshift)
    parameters = tapshift.get_command(context, name).params
    arguments = [p.make_metavar(context) for p in parameters if isinstance(p, click.Argument)]
    lines = [f"## {' '.join([name, *arguments])}", "", SUMMARIES[name], ""]
    records = [
        parameter.get_help_record(context)
        for parameter in parameters
        if isinstance(parameter, click.Option) and (name == "serve" or parameter.name not in SHARED)
    ]
    if records:
        lines += ["| Option | Meaning |", "|---|---|"]
        lines += [f"| `{cell(flag)}` | {cell(text)} |" for flag, text in records] + [""]
    return "\n".join(lines)


def cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def reference() -> str:
    return "\n".join([INTRODUCTION, *map(section, SUMMARIES)])


if __name__ == "__main__":
    print(reference(), end="")
