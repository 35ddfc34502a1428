"""The `tapshift` command. Nothing heavy is imported until a command is chosen."""

import atexit
import gc
import os
import pkgutil
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from tapshift.errors import TapshiftError
from tapshift.service.allocator import tune_for_command
from tapshift.service.catalogue import OPERATIONS

_OWN_COMMANDS = {
    "demo": "Run the service on a simulated city.",
    "serve": "Run the service: take in taps, raise incidents, serve the page and metrics.",
    "simulate": "Write a simulated city's taps to a file or to Kafka.",
    "restore": "Check a backup, or a folder's newest, and put it in the database's place.",
}
SUMMARIES = _OWN_COMMANDS | {operation.name: operation.summary for operation in OPERATIONS}
# More than a poll of Kafka or a batch of posts creates, so that their short-lived objects never set
# the garbage collector off. It also spares the imports most of their collections.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUMMARIES:
            return None
        module = cmd_name if cmd_name in _OWN_COMMANDS else "operations"
        if module == "operations":
            tune_for_command()
        command: click.Command = pkgutil.resolve_name(f"{__name__}.{module}:command")(cmd_name)
        command.help = SUMMARIES[cmd_name]
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if (two_words := " ".join(args[:2])) in SUMMARIES:
            args = [two_words, *args[2:]]
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(SUMMARIES.items()))


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="tapshift")
@click.pass_context
def tapshift(context: click.Context) -> None:
    """Say when and where a transit network's demand breaks from normal."""
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


def main(arguments: Sequence[str] | None = None) -> None:
    # The matrices are small, and threads that wait for the next one spin on a core that taps need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Collecting every import's objects would delay the exit by 0.2 s.
    try:
        tapshift.main(arguments, "tapshift", standalone_mode=False)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        sys.exit(130)
    except (TapshiftError, OSError) as error:
        _fail(str(error), 1)


def _fail(cause: str, status: int) -> NoReturn:
    line = "".join(character if character.isprintable() else " " for character in cause)
    click.echo(f"tapshift: {line}", err=True)
    sys.exit(status)
