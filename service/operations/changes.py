"""How a load or an unload changed the stored totals."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import polars as pl

from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.settings.intake import AcceptanceSettings
from tapshift.store.counts import MEASURES, read_day_totals
from tapshift.store.database import Reader
from tapshift.store.loads import read_ledger
from tapshift.stream.ingest.fold import Fold, folding
from tapshift.wording import counted

_DAYS_SHOWN = 31


@dataclass(frozen=True)
class Totals:
    loads: pl.DataFrame
    days: pl.DataFrame

    @classmethod
    def read(cls, reader: Reader) -> "Totals":
        return cls(read_ledger(reader), read_day_totals(reader))

    @property
    def sums(self) -> dict[str, int]:
        return self.days.select(pl.col(MEASURES).sum()).row(0, named=True)


@dataclass
class Change:
    before: Totals
    after: Totals
    kept: bool

    def told(self, report: Report, new_load: int | None = None) -> Report:
        """The report, led by the riders that go."""
        loads = self._differences(self.before.loads, self.after.loads, "id")
        others = loads.filter(pl.col("id").ne_missing(new_load)).rows(named=True)
        losses = [self._sentence(row, -1) for row in others if _moved(row, -1)]
        gains = [self._sentence(row, 1) for row in others if _moved(row, 1)]
        load = new_load if self.kept and new_load in self.after.loads["id"] else None
        first, *rest = report.blocks
        sentences = [*losses, *first.sentences, *gains, self._totals()]
        sentences += [f"This is load {load}: `tapshift unload {load}` undoes it."] if load else []
        days = self._differences(self.before.days, self.after.days, "day")
        if not self.kept:
            sentences.append("This was a dry run, so nothing has changed.")
            title = "Days that would change"
            title += f" (the first {_DAYS_SHOWN})" if days.height > _DAYS_SHOWN else ""
            rest += [Block(title, table=days.head(_DAYS_SHOWN))] if days.height else []
        document = report.document | {
            "load": load or report.document.get("load"),
            "dry_run": not self.kept,
            "cleared": sum(_moved(row, -1) for row in others),
            "restored": sum(_moved(row, 1) for row in others),
            "before": self.before.sums,
            "after": self.after.sums,
            "days": days,
        }
        return replace(
            report, document=document, blocks=[replace(first, sentences=sentences), *rest]
        )

    def _sentence(self, row: dict[str, int], sign: int) -> str:
        entries, exits = (max(sign * (row[f"{n}_after"] - row[f"{n}_before"]), 0) for n in MEASURES)
        source, files = self.before.loads.filter(id=row["id"]).select("source", "files").row(0)
        name = f"{files[0]} and {len(files) - 1:,} more" if len(files) > 1 else (*files, source)[0]
        done, would = ("Removed", "Would remove") if sign < 0 else ("Restored", "Would restore")
        riders = f"{counted(entries, 'entry')} and {counted(exits, 'exit')}"
        return f"{done if self.kept else would} {riders} of load {row['id']} ({name})."

    def _totals(self) -> str:
        before, after = self.before.sums, self.after.sums
        if before == after:
            return f"The totals {'are' if self.kept else 'would be'} unchanged."
        moves = (f"from {before[name]:,} to {after[name]:,} {name}" for name in MEASURES)
        return f"The database {'went' if self.kept else 'would go'} {', and '.join(moves)}."

    @staticmethod
    def _differences(before: pl.DataFrame, after: pl.DataFrame, key: str) -> pl.DataFrame:
        old, new = (
            rows.select(key, pl.col(MEASURES).name.suffix(suffix))
            for rows, suffix in ((before, "_before"), (after, "_after"))
        )
        both = old.join(new, on=key, how="full", coalesce=True).fill_null(0)
        differs = (pl.col(f"{name}_before") != pl.col(f"{name}_after") for name in MEASURES)
        return both.filter(pl.any_horizontal(differs)).sort(key)


@contextmanager
def changing(
    workspace: Workspace, limits: AcceptanceSettings, *, keep: bool
) -> Iterator[tuple[Fold, Change]]:
    """One transaction. The change is complete once the block is left."""
    with (
        workspace.pauses.pausing(workspace.clock),
        folding(
            workspace.database, workspace.memory, limits, workspace.clock.now(), keep=keep
        ) as fold,
    ):
        before = Totals.read(fold.transaction)
        change = Change(before, before, keep)
        yield fold, change
        fold.flush()
        change.after = Totals.read(fold.transaction)


def _moved(row: dict[str, int], sign: int) -> int:
    """The riders that a load gained, or with a `sign` of -1 lost."""
    return sum(max(sign * (row[f"{n}_after"] - row[f"{n}_before"]), 0) for n in MEASURES)
