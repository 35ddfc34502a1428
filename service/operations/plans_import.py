"""A calendar of games, concerts and closures, which may be imported again as it changes."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from tapshift.errors import InputError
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
    "closure": r"closure|(closed|shut ?down)$",
    "holiday": r"holidays?$",
}
_ROLLING = timedelta(days=35)  # A feed that reaches no further back has dropped what is over.
_POSTPONED = timedelta(days=21)  # Longer would take next month's fair for this month's, moved.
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
    entries = read_calendar_file(options.file, history.calendar(), now, options.date_order)
    given, cancelled = _plans(entries, options, Planner(history))
    if not (given or cancelled):
        raise InputError(f"{name} lists no events: `tapshift plans remove` takes plans away")
    listed = [*given.values(), *cancelled]
    with workspace.database.write() as transaction:
        stored = {plan.id: plan for plan in read_plans(transaction)}
        earlier = _earlier_edition(listed, list(stored.values()), name)
        source = earlier[0].source if earlier else f"{name}#{listed[0].id[-6:]}"
        plans = [plan.model_copy(update={"source": source}) for plan in given.values()]
        gone = [plan.id for plan in _withdrawn(earlier, plans, _span(listed)[0], now)]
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
        f"{name} lists {', '.join(counted(number, kind) for kind, number in kinds) or 'nothing'}: "
        f"{', '.join(f'{number:,} {what}' for what, number in tally.items())}."
    )
    everywhere = sum(plan.kind != "holiday" and not plan.places for plan in plans)
    notes = [f"Entries that name no stop, and so cover the whole network: {everywhere:,}."]
    return Report(pl.DataFrame([tally]), tally, [Block("", [sentence])], notes * bool(everywhere))


def _plans(
    entries: Sequence[Entry], options: ImportOptions, planner: Planner
) -> tuple[dict[str, Plan], list[Plan]]:
    """Those that stand, by id, and those that are cancelled."""
    given, cancelled = dict[str, Plan](), []
    for entry in entries:
        try:
            plan = _plan(entry, options, planner)
        except InputError as error:
            if entry.cancelled:
                continue
            error.args = (f"{options.file.name}: {entry.where}: {error}. Nothing was imported",)
            raise
        if entry.cancelled:
            cancelled.append(plan)
            continue
        while given.setdefault(plan.id, plan) != plan:  # Two acts on one bill.
            plan = plan.model_copy(update={"id": f"{plan.id}x"})
    return given, cancelled


def _plan(entry: Entry, options: ImportOptions, planner: Planner) -> Plan:
    said = (entry.type or options.type).strip()[:_LONGEST_TEXT]
    matching = (kind for kind, words in _KINDS.items() if re.search(words, said.casefold()))
    kind: PlanKind = next(matching, "event")
    places = options.stop or entry.stops
    if places is None and kind != "holiday":
        raise InputError("it names no stop: give `--stop`")
    routes = [place for place in places or () if planner.is_line_alone(place)]
    stops = [place for place in places or () if place not in routes]
    lines = routes if options.stop else [*routes, *entry.lines]
    note = entry.name[:_LONGEST_TEXT]
    return planner.plan(kind, entry.start, entry.end, stops, lines, type=said, note=note)


def _earlier_edition(plans: Sequence[Plan], stored: Sequence[Plan], name: str) -> list[Plan]:
    """A file may be renamed between editions, and next season's may have this one's name. So a
    calendar is known by what it lists."""
    calendars: dict[str, list[Plan]] = defaultdict(list)
    for plan in stored:
        calendars[plan.source] += [plan] if plan.source else []
    ids, first, last = {plan.id for plan in plans}, *_span(plans)

    by_start = sorted(plans, key=lambda plan: plan.start)

    def is_edition(source: str, old: list[Plan]) -> bool:
        shared = sum(plan.id in ids for plan in old)
        if source.rpartition("#")[0] != name:
            return 2 * shared > max(len(old), len(plans))
        overlaps = _span(old)[0] < last and first < _span(old)[1]
        same_places = not {one.stops for one in old}.isdisjoint(one.stops for one in plans)
        mended = len(old) == len(plans) and all(map(_is_amended, old, by_start))
        return bool(shared) or (overlaps and same_places) or mended

    return next((old for source, old in calendars.items() if old and is_edition(source, old)), [])


def _is_amended(old: Plan, new: Plan) -> bool:
    """Whether one is the other at another stop, or on a day nearby."""
    moved = old.stops == new.stops and abs(new.start - old.start) < _POSTPONED
    return old.note == new.note and (moved or old.start == new.start)


def _withdrawn(
    earlier: Sequence[Plan], plans: Sequence[Plan], first: datetime, now: datetime
) -> list[Plan]:
    """What the new edition lacks, but for the past of a rolling feed: that is learned from."""
    old_ids, ids = ({plan.id for plan in some} for some in (earlier, plans))
    opening = [plan for plan in plans if plan.start == first and plan.id not in old_ids]

    def has_rolled_off(plan: Plan) -> bool:
        over = first > now - _ROLLING and plan.end <= min(first, now)
        return over and not any(_is_amended(plan, new) for new in opening)

    return [plan for plan in earlier if plan.id not in ids and not has_rolled_off(plan)]


def _span(plans: Sequence[Plan]) -> tuple[datetime, datetime]:
    return min(plan.start for plan in plans), max(plan.end for plan in plans)
