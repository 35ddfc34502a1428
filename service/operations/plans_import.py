"""A calendar of games, concerts and closures, which may be imported again as it changes."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from tapshift.errors import InputError, NotFoundError
from tapshift.plans import Plan, PlanKind
from tapshift.service.planning import Planner, update_holidays
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.settings.mapping import DateOrder
from tapshift.settings.section import CommaList, Section
from tapshift.store.plans import read_plans, replace_plans
from tapshift.stream.files.calendars import Entry, read_calendar_file
from tapshift.wording import counted

_KINDS: dict[PlanKind, str] = {
    "closure": r".*\b(closures?|closed|closing|shutdown)\b.*",
    "holiday": r"(public |bank |local )?holiday",
}
_ROLLING = timedelta(days=35)  # A feed that reaches no further back has dropped what is over.
_LONGEST_TEXT = 500


class ImportOptions(Section):
    file: Path
    """A table of start, end, stops (joined by |), type and name; or an iCalendar file."""

    stop: CommaList = ()
    """The stops of every entry, in place of what the file says."""

    type: str = ""
    """The type of the entries that have none. `closure` and `holiday` are no events."""

    date_order: DateOrder | None = None
    """Whether the day or the month comes first, where no date shows it."""


def import_plans(workspace: Workspace, options: ImportOptions) -> Report:
    history, now, name = workspace.history, workspace.clock.now(), options.file.name
    planner, given = Planner(history), dict[str, Plan]()
    for entry in read_calendar_file(options.file, history.calendar(), now, options.date_order):
        try:
            plan = _plan(entry, options, planner)
        except (InputError, NotFoundError) as error:
            error.args = (f"{name}: {entry.where}: {error}. Nothing was imported",)
            raise
        while given.setdefault(plan.id, plan) != plan:  # Two acts on one bill.
            plan = plan.model_copy(update={"id": f"{plan.id}x"})
    if not given:
        raise InputError(f"{name} lists no events: `tapshift plans remove` takes plans away")
    with workspace.database.write() as transaction:
        stored = {plan.id: plan for plan in read_plans(transaction)}
        earlier = _earlier_edition(list(given.values()), list(stored.values()), name)
        source = earlier[0].source if earlier else f"{name}#{min(given)[-6:]}"
        plans = [plan.model_copy(update={"source": source}) for plan in given.values()]
        gone = [plan.id for plan in _withdrawn(earlier, plans, now)]
        replace_plans(transaction, gone, plans)
        update_holidays(transaction)
    tally = {
        "added": sum(plan.id not in stored for plan in plans),
        "changed": sum(stored.get(plan.id, plan) != plan for plan in plans),
        "removed": len(gone),
        "unchanged": sum(stored.get(plan.id) == plan for plan in plans),
    }
    kinds = Counter(plan.kind for plan in plans).most_common()
    sentence = (
        f"{name} lists {', '.join(counted(number, kind) for kind, number in kinds)}: "
        f"{', '.join(f'{number:,} {what}' for what, number in tally.items())}."
    )
    return Report(pl.DataFrame([tally]), tally, [Block(sentences=[sentence])])


def _plan(entry: Entry, options: ImportOptions, planner: Planner) -> Plan:
    said = (entry.type or options.type).strip()[:_LONGEST_TEXT]
    matching = (kind for kind, words in _KINDS.items() if re.fullmatch(words, said.casefold()))
    kind: PlanKind = next(matching, "event")
    places = options.stop or entry.stops
    if places is None and kind != "holiday":
        raise InputError("it names no stop: give `--stop`")
    lines = [place for place in places or () if planner.is_line_alone(place)]
    stops = [place for place in places or () if place not in lines]
    note = entry.name[:_LONGEST_TEXT]
    return planner.plan(kind, entry.start, entry.end, stops, lines, type=said, note=note)


def _earlier_edition(plans: Sequence[Plan], stored: Sequence[Plan], name: str) -> list[Plan]:
    """A file may be renamed between editions, and next season's may have this one's name. So a
    calendar is known by what it lists."""
    calendars: dict[str, list[Plan]] = defaultdict(list)
    for plan in stored:
        calendars[plan.source] += [plan] if plan.source else []
    ids, first, last = {plan.id for plan in plans}, *_span(plans)

    def is_edition(source: str, old: list[Plan]) -> bool:
        shared = sum(plan.id in ids for plan in old)
        if source.rpartition("#")[0] != name:
            return 2 * shared > max(len(old), len(plans))
        overlaps = _span(old)[0] < last and first < _span(old)[1]
        same_places = not {one.stops for one in old}.isdisjoint(one.stops for one in plans)
        moved = Counter((x.note, x.stops) for x in old) == Counter((x.note, x.stops) for x in plans)
        return bool(shared) or (overlaps and same_places) or moved

    return next((old for source, old in calendars.items() if old and is_edition(source, old)), [])


def _withdrawn(earlier: Sequence[Plan], plans: Sequence[Plan], now: datetime) -> list[Plan]:
    """What the new edition lacks, but for the past of a rolling feed: that is learned from."""
    ids, first = {plan.id for plan in plans}, _span(plans)[0]
    kept_until = min(first, now) if first > now - _ROLLING else None
    return [
        plan
        for plan in earlier
        if plan.id not in ids and not (kept_until and plan.end <= kept_until)
    ]


def _span(plans: Sequence[Plan]) -> tuple[datetime, datetime]:
    return min(plan.start for plan in plans), max(plan.end for plan in plans)
