"""What the service's watches have found, and when each finding appeared and faded."""

from datetime import date
from typing import Any

import polars as pl
from pydantic import Field

from tapshift.batch.patterns.shifts.moves import WatchState
from tapshift.errors import NotFoundError
from tapshift.service.operations.patterns import blocks_of
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.settings.section import Section
from tapshift.settings.watches import Watch
from tapshift.store import watches as stored
from tapshift.store.database import Reader
from tapshift.wording import counted, listed

_RUNS_SHOWN = 20
_RUN_COLUMNS = ("stop", "name", "direction", "appeared", "faded", "windows")


class WatchesOptions(Section):
    name: str | None = None
    """Only this watch."""

    last: date = Field(date.max, alias="to")
    """Show the results as of this service day, and not the newest."""

    limit: int = Field(500, ge=1, le=100_000)
    """The most movers, and the most patterns, in each watch's history."""


def watches(workspace: Workspace, options: WatchesOptions) -> Report:
    with workspace.database.read() as reader:
        # A command need not be given the service's settings to see the watches that it ran.
        known = {
            name: Watch.model_validate_json(WatchState.model_validate_json(text).definition)
            for name, text in sorted(stored.read_states(reader).items())
        } or workspace.settings.watches
        if options.name and options.name not in known:
            choices = f": choose from {listed(list(known))}" if known else ""
            raise NotFoundError(f"there is no watch {options.name!r}{choices}")
        results = [
            _result(reader, name, watch, options)
            for name, watch in known.items()
            if options.name in (None, name)
        ]
    histories = [
        result["mover_history"].select(pl.lit(result["name"]).alias("watch"), pl.all())
        for result in results
    ]
    return Report(
        pl.concat(histories) if histories else pl.DataFrame(),
        results,
        [block for result in results for block in _blocks(result)],
    )


def _result(reader: Reader, name: str, watch: Watch, options: WatchesOptions) -> dict[str, Any]:
    windows = [each for each in stored.read_windows(reader, name) if each.day <= options.last]
    newest = windows[-1] if windows else None
    day = newest.day if newest else None
    movers = stored.read_found(reader, "movers", name, day)
    return {
        "name": name,
        "watch": watch.model_dump(mode="json"),
        "summary": _summary(watch, newest, movers.height),
        "day": day,
        "baseline_days": list(newest.baseline_days) if newest else [],
        "current_days": list(newest.current_days) if newest else [],
        "movers": movers,
        "patterns": stored.read_found(reader, "patterns", name, day),
        "mover_history": stored.read_runs(reader, "movers", name, options.last, options.limit),
        "pattern_history": stored.read_runs(reader, "patterns", name, options.last, options.limit),
    }


def _summary(watch: Watch, window: stored.Searched | None, movers: int) -> str:
    if window is None:
        detail = " with hourly counts" if watch.hours else ""
        return (
            f"No result yet: `serve` needs {watch.window} whole {watch.day_type} days{detail} "
            "that follow a baseline."
        )
    current, baseline = window.current_days, window.baseline_days
    return " ".join(window.notes) or (
        f"{counted(movers, watch.by)} changed rank in {current[0]}..{current[-1]}, "
        f"against {baseline[0]}..{baseline[-1]}."
    )


def _blocks(result: dict[str, Any]) -> list[Block]:
    by, history = result["watch"]["by"], result["mover_history"]
    blocks = [Block(f"Watch {result['name']}", [result["summary"]])]
    blocks += blocks_of(result["movers"], result["patterns"], by)
    if not history.is_empty():
        runs = history.head(_RUNS_SHOWN).select(_RUN_COLUMNS).rename({"stop": by})
        blocks.append(Block("When movers appeared and faded", table=runs))
    return blocks
