"""Progress and logs, on standard error."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from tapshift.execution import Progress

_SECONDS_BETWEEN_LINES = 5


@contextmanager
def showing_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _ProgressLines()
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress as Bars

    with Bars(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        bar = bars.add_task("", visible=False)

        def show(task: str, done: float, total: float) -> None:
            bars.update(bar, description=escape(task), completed=done, total=total, visible=True)

        yield show


class _ProgressLines:
    """For a log file: a line now and then, and none from a quick command."""

    def __init__(self) -> None:
        self._last_line = time.monotonic()

    def __call__(self, task: str, done: float, total: float) -> None:
        if time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            click.echo(f"{task}: {done / (total or 1):.0%}", err=True)


def start_logging() -> None:
    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S%z"
    )
    logging.getLogger("tapshift").setLevel(logging.INFO)
