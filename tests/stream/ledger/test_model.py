"""Random histories, against a plain model: replay, in order, whatever has not been unloaded.

`LEDGER_SEEDS=200 pytest tests/stream/ledger/test_model.py` tries more of them.
"""

import os
import random
from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import pytest

from tapshift.service.operations.load import LoadOptions, load
from tapshift.service.operations.loads import LoadsOptions, UnloadOptions, loads, remove
from tapshift.store.counts import read_days
from tapshift.store.upkeep import drop_fine_counts, merge_counts
from tapshift.stream.ingest.memory import Memory
from tapshift.stream.ledger.refusals import OverlapError
from tests.support.taps import batch

START = datetime(2025, 11, 4, 1, tzinfo=UTC)  # Four hours, across the start of a service day.
HOURS, STOPS, STEPS = 4, "ABC", 25
BLOCK = 600  # Files and posts hold whole blocks of so many seconds.


class Tap(NamedTuple):
    second: int
    stop: str
    action: str
    id: int  # Comes round again all the time.

    @property
    def cell(self):
        return self.second // 3600, self.stop, self.action

    def record(self, with_id):
        time = (START + timedelta(seconds=self.second)).isoformat()
        fields = {"time": time, "stop": self.stop, "action": self.action}
        return fields | ({"id": str(self.id)} if with_id else {})


@dataclass
class Entry:
    load: object
    taps: frozenset = frozenset()
    counts: dict | None = None
    replacing: bool = False


def riders(entries):
    taps, counts = set(), {}
    for entry in entries:
        cells = set(entry.counts or (tap.cell for tap in entry.taps))
        if entry.counts or entry.replacing:
            taps = {tap for tap in taps if tap.cell not in cells}
        counts = {cell: count for cell, count in counts.items() if cell not in cells}
        counts |= entry.counts or {}
        taps |= entry.taps
    return Counter(tap.cell for tap in taps) + Counter(counts)


class Trial:
    def __init__(self, workspace, folder, seed):
        self.workspace, self.folder, self.chance = workspace, folder, random.Random(seed)
        self.entries, self.posted, self.files = [], set(), 0
        self.posts_ids = seed % 2
        self.taps = [
            Tap(second, stop, self.chance.choice(["entry", "entry", "exit"]), second % 7)
            for block in range(0, HOURS * 3600, BLOCK)
            for seconds in [self.chance.sample(range(block, block + BLOCK), 12 * len(STOPS))]
            for second, stop in zip(seconds, STOPS * 12, strict=True)
        ]

    def some_taps(self, block=BLOCK):
        start = self.chance.randrange(0, HOURS * 3600, block)
        end = start + self.chance.randrange(block, 2 * 3600 + 1, block)
        stops = self.chance.choice([STOPS, STOPS, "A", "BC"])
        return [tap for tap in self.taps if start <= tap.second < end and tap.stop in stops]

    def plan(self):
        """The load that the next one is instead of, if any, and whether it replaces."""
        files = [old for old in self.entries if isinstance(old.load, int)]
        old = self.chance.choice(files) if files and self.chance.random() < 0.2 else None
        return old, self.chance.random() < 0.3 or bool(old and old.replacing)

    def load(self, records, entry, old, **options):
        self.files += 1
        path = self.folder / f"{self.files}.csv"
        rows = [",".join(map(str, [*record.values(), self.files])) for record in records]
        path.write_text("\n".join([",".join([*records[0], "issue"]), *rows]))
        options |= {"replace": entry.replacing, "instead_of": old and str(old.load)}
        dry_run = self.chance.random() < 0.1
        try:
            report = load(self.workspace, LoadOptions(files=[path], dry_run=dry_run, **options))
        except OverlapError:
            return
        entry.load = report.document["load"]
        after = [*(other for other in self.entries if other is not old), entry]
        assert sum(report.document["after"].values()) == riders(after).total()
        self.entries = self.entries if dry_run else after

    def load_taps(self):
        old, replacing = self.plan()
        taps, with_ids = self.some_taps(3600 if replacing else BLOCK), self.chance.random() < 0.5
        records = [tap.record(with_ids) for tap in taps]
        self.load(
            records,
            Entry(None, frozenset(taps), None, replacing),
            old,
            merge=self.chance.random() < 0.5,
        )

    def load_counts(self):
        cells = sorted({tap.cell for tap in self.some_taps()})
        counts = {cell: self.chance.choice([0, 5, 90]) for cell in cells}
        records = [
            {"time": START + timedelta(hours=hour), "stop": stop, "action": action, "count": count}
            for (hour, stop, action), count in counts.items()
        ]
        old, replacing = self.plan()
        self.load(records, Entry(None, frozenset(), counts, replacing), old, interval=60)

    def post(self):
        taps = [tap for tap in self.some_taps() if self.posts_ids or tap not in self.posted]
        self.posted.update(taps)
        if taps:
            records = batch([tap.record(self.posts_ids) for tap in taps], "http")
            outcomes = self.workspace.intake.take_each(records)["outcome"]
            taken = (
                tap for tap, said in zip(taps, outcomes, strict=True) if said in (None, "repeated")
            )
            self.entries.append(Entry("http", frozenset(taken)))

    def unload(self):
        listed = loads(self.workspace, LoadsOptions()).document.select("id", "source").rows()
        if not listed:
            return
        number, source = self.chance.choice(listed)
        start, end, span = 0, HOURS * 3600, {}
        if source == "http" and self.chance.random() < 0.7:
            start, end = sorted(self.chance.sample(range(0, end + 1, self.finest), 2))
            edges = (str(START + timedelta(seconds=edge)) for edge in (start, end))
            span = dict(zip(("from", "to"), edges, strict=True))
        remove(self.workspace, UnloadOptions(load=number, **span))
        for entry in self.entries:
            if entry.load == source:
                entry.taps = frozenset(tap for tap in entry.taps if not start <= tap.second < end)
        self.entries = [entry for entry in self.entries if entry.load != number]

    finest = BLOCK

    def tidy(self):
        with self.workspace.database.write() as transaction:
            for day in read_days(transaction)["day"]:
                merge_counts(transaction, day)
            if self.chance.random() < 0.4:
                drop_fine_counts(transaction, START.date() + timedelta(days=1))
                self.finest = 3600

    def restart(self):
        self.workspace = replace(self.workspace, memory=Memory())

    def stored(self):
        with self.workspace.database.read() as reader:
            rows = reader.frame("SELECT time, stop, entries, exits FROM hourly_counts").rows()
            days = read_days(reader)
            untidy = reader.value("SELECT count(DISTINCT day) FROM hourly_counts") != days.height
        found = Counter()
        for time, stop, *measures in rows:
            for action, count in zip(("entry", "exit"), measures, strict=True):
                found[(time - START) // timedelta(hours=1), stop, action] += count
        assert (days["riders"].sum(), untidy) == (found.total(), False)
        return +found


@pytest.mark.parametrize("seed", range(int(os.environ.get("LEDGER_SEEDS", 2))))
def test_any_history_leaves_the_riders_that_the_model_has(workspace, tmp_path, seed):
    trial = Trial(workspace, tmp_path, seed)
    weights = {"load_taps": 6, "load_counts": 2, "post": 3, "unload": 4, "tidy": 1, "restart": 1}
    steps = trial.chance.choices(list(weights), list(weights.values()), k=STEPS)
    for done, step in enumerate(steps, 1):
        getattr(trial, step)()
        assert trial.stored() == riders(trial.entries), steps[:done]
