"""Loading a file of taps, of which some may be stored already."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl

from tapshift.store.counts import days_of_load, read_counts
from tapshift.store.loads import FILES, Matching, Origin, read_files, read_loads
from tapshift.store.pending import drop_pending, open_pending, write_pending
from tapshift.store.taps import HOUR, last_hour_elsewhere, repeated_at_other_stops
from tapshift.store.untraced import read_untraced
from tapshift.stream.files.results import FileResult
from tapshift.stream.ingest.copies import Comparison, Likeness
from tapshift.stream.ingest.fold import Fold
from tapshift.stream.ingest.matching import Pending, contested
from tapshift.stream.ingest.upgraded import copied_sums
from tapshift.stream.ledger.refusals import ADD, REPLACE, OverlapError, first_clash, local


@dataclass(frozen=True)
class TapLoader:
    fold: Fold
    matching: Matching | None

    def load(
        self, result: FileResult, parts: Iterable[pl.DataFrame], same: Sequence[Origin]
    ) -> None:
        """`same` are the earlier readings of this very file."""
        fold, transaction, origin = self.fold, self.fold.transaction, result.origin
        open_pending(transaction)
        adding, anonymous = self.matching == "add", False
        held_until = None if adding and not same else last_hour_elsewhere(transaction, origin)
        for records in parts:
            taps = fold.screen(records, others=adding)
            anonymous |= taps["anonymous"].any()
            is_near = held_until is not None and taps.select(HOUR.min() <= held_until).item()
            waiting = contested(transaction, taps, origin) if is_near else None
            if waiting is not None:
                write_pending(transaction, taps.filter(waiting), origin, fold.now.date())
                taps = taps.filter(~waiting)
            result.keep_account(fold, fold.count(taps, origin, taps["outcome"].is_null()))
        pending = Pending(transaction, origin)
        for taps in pending.marked([*same, *self._copied(result, pending, same)]):
            counted = fold.count(taps, origin)
            result.keep_account(fold, counted.with_columns(partition=pl.lit(None, pl.Int32)))
        drop_pending(transaction, origin)
        result.judge()
        for load, moved in (
            repeated_at_other_stops(transaction, origin) if result.tally.repeated else ()
        ):
            result.notes.append(
                f"Load {load} has {moved:,} of its taps at other stops, where they stay. If this "
                f"is a new issue of that load, give it with `--instead-of {load}`."
            )
        if not adding:
            self._refuse_copy_of_format_1(origin, anonymous=anonymous)

    def _copied(self, result: FileResult, pending: Pending, same: Sequence[Origin]) -> list[Origin]:
        compared = pending.compare() if self.matching != "add" else {}
        is_copy = bool(same) or any(one.likeness is Likeness.COPY for one in compared.values())
        copied = []
        for other, comparison in compared.items():
            if other in same or not comparison.total("matched"):
                continue
            # A file that grows leaves loads too small to be judged on their own.
            swallowed = is_copy and comparison.all_matched("other")
            by_chance = comparison.likeness is Likeness.DISTINCT and comparison.total("chance")
            merged = self.matching == "merge" and not by_chance
            if swallowed or merged or comparison.likeness is Likeness.COPY:
                copied.append(other)
                result.notes.append(
                    f"{comparison.total('matched'):,} of its taps are also in {self._name(other)}, "
                    f"{self._span(comparison)}, and count once."
                )
            elif comparison.likeness is Likeness.UNCLEAR:
                raise self._unclear(other, comparison, result.origin)
        result.notes += self._renamings(pending, compared)
        return copied

    def _renamings(self, pending: Pending, compared: Mapping[Origin, Comparison]) -> list[str]:
        """Stops with other names are other stops, until `stops merge` says that they are not."""
        as_many = [
            other
            for other, one in compared.items()
            if one.total("own") == one.total("other") > 0 and not one.total("matched")
        ]
        by_time = pending.compare(anywhere=True) if as_many else {}
        return [
            f"Its taps have the very times of those in {self._name(other)}, at other stops, and "
            f"all count. If those stops were only renamed, join them with `stops merge`, and give "
            f"it again with `--instead-of {pending.origin.load}`."
            for other in as_many
            if by_time[other].all_matched("own") and by_time[other].beyond_chance
        ]

    def _unclear(self, other: Origin, comparison: Comparison, own: Origin) -> OverlapError:
        remedy = f"`--merge` to count each matching tap once, or {ADD}"
        if other.load != own.load:
            remedy = f"{REPLACE}, {remedy}"
        if other.file and other.load != own.load:
            remedy = f"`--instead-of {other.load}` if it is a new issue of that load, {remedy}"
        return OverlapError(
            f"it overlaps {self._name(other)}, {self._span(comparison)}, with no ids to go by: "
            f"{comparison.total('matched'):,} of its {comparison.total('own'):,} taps there have "
            f"the stop and time of a stored one, and about {comparison.total('chance'):,} would "
            "by chance",
            remedy,
        )

    def _name(self, origin: Origin) -> str:
        reader = self.fold.transaction
        source = next((one.source for one in read_loads(reader) if one.load == origin.load), FILES)
        names = (file.name for file in read_files(reader) if file.origin == origin)
        return f"{next(names, source)} (load {origin.load})"

    def _span(self, comparison: Comparison) -> str:
        seconds = comparison.hours.select(pl.col("start").min(), pl.col("end").max()).row(0)
        start, end = (local(datetime.fromtimestamp(s, UTC), self.fold.calendar) for s in seconds)
        return f"from {start} to {end}"

    def _refuse_copy_of_format_1(self, origin: Origin, *, anonymous: bool) -> None:
        """Each part was judged alone, which misses a long file that is not in order of time."""
        transaction, calendar = self.fold.transaction, self.fold.calendar
        marks = read_untraced(transaction).filter(~pl.col("forgotten"))
        marks = marks if anonymous else marks.filter(pl.col("ids_since").is_null())
        if marks.is_empty():
            return
        self.fold.flush()
        days = days_of_load(transaction, origin.load)
        for day, load in marks.filter(pl.col("day").is_in(days)).select("day", "load").rows():
            held = read_counts(transaction, [day]).filter("tapped")
            same = copied_sums(held.filter(load=origin.load), held.filter(load=load), calendar)
            if same.height:
                overlap = f"its sums match those of stored taps, {first_clash(same, calendar)}"
                raise OverlapError(overlap, f"{REPLACE}, or {ADD}")
