"""Keeps each watch's results up to date, and turns its movers into `shift` incidents."""

from bisect import bisect_right
from collections import defaultdict
from datetime import date, timedelta
from functools import partial

from tapshift.batch.demand import DemandTable
from tapshift.batch.patterns import Findings
from tapshift.batch.patterns.shifts.judging import Judgement
from tapshift.batch.patterns.shifts.moves import WatchState
from tapshift.errors import InputError, NotEnoughDataError
from tapshift.service.incidents.lifecycle import Lifecycle, record
from tapshift.service.jobs.watched import Inputs, StoredWatch, Totals, read_inputs
from tapshift.service.workspace import Workspace
from tapshift.store import watches as stored
from tapshift.store.incidents import read_incident


class WatchJob:
    """Its first run judges only the newest window. After that it steps through every new day in
    order, so that the incidents are the same however quickly the days arrive."""

    name = "watches"
    every_seconds = 5.0

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._seen: Inputs | None = None
        self._days: dict[str, list[date]] = {}  # Each watch's comparable days, as last seen.
        self._totals: defaultdict[str, Totals] = defaultdict(dict)
        self._kept: dict[str, WatchState] | None = None

    def run(self) -> bool:
        inputs = read_inputs(self._workspace)
        if inputs == self._seen:
            return False
        watches = [
            StoredWatch(self._workspace, name, watch, inputs, self._totals[name])
            for name, watch in self._workspace.settings.watches.items()
        ]
        # Taken, and put back only after success: a failed run starts again from what was saved.
        states, self._kept = self._kept or self._states(watches), None
        for watched in watches:
            if not self._has_only_grown(watched):
                self._amend(watched, states[watched.name])
        # Day by day, and not watch by watch, since each watch heeds the others' incidents.
        for day in inputs.revisions:
            for watched in watches:
                if day > states[watched.name].through:
                    self._judge(watched, states[watched.name], day)
        self._seen, self._days = inputs, {watched.name: watched.days for watched in watches}
        self._kept = states
        return True

    def _has_only_grown(self, watched: StoredWatch) -> bool:
        """Whether all that is new is further days, so that no past window has changed."""
        seen, inputs, days = self._seen, watched.inputs, self._days.get(watched.name)
        if seen is None or days is None or (seen.stops, seen.plans) != (inputs.stops, inputs.plans):
            return False
        newest = max(seen.revisions, default=date.min)
        unchanged = (
            seen.calendar == inputs.calendar and seen.revisions.items() <= inputs.revisions.items()
        )
        return unchanged and days == watched.days[: bisect_right(watched.days, newest)]

    def _states(self, watches: list[StoredWatch]) -> dict[str, WatchState]:
        """Each watch's state. One that was changed starts afresh, and one that was removed ends."""
        with self._workspace.database.read() as reader:
            texts = stored.read_states(reader)
        states = {name: WatchState.model_validate_json(text) for name, text in texts.items()}
        wanted = {each.name: each.watch.model_dump_json(exclude_defaults=True) for each in watches}
        for name in [name for name in states if states[name].definition != wanted.get(name)]:
            self._retire(name, states.pop(name))
        for watched in watches:
            if watched.name not in states:
                newest = max(watched.windows or watched.inputs.revisions or [date(1970, 1, 1)])
                states[watched.name] = WatchState(
                    definition=wanted[watched.name], first=newest, through=newest - timedelta(1)
                )
                with self._workspace.database.write() as transaction:
                    state = states[watched.name].model_dump_json()
                    stored.write_state(transaction, watched.name, state)
        return states

    def _retire(self, name: str, state: WatchState) -> None:
        workspace, why = self._workspace, "Its watch was changed or removed."
        with workspace.database.write() as transaction:
            for shift in state.shifts:
                incident = read_incident(transaction, shift.id)
                record(workspace, transaction, incident.ended(workspace.clock.now(), why))
            stored.forget_watch(transaction, name)

    def _amend(self, watched: StoredWatch, state: WatchState) -> None:
        """Search again the past windows whose days have changed, and judge again the last one."""
        with self._workspace.database.read() as reader:
            searched = stored.read_windows(reader, watched.name)
        known = {each.day: each.fingerprint for each in searched}
        wanted = {
            day: watched.fingerprint(window)
            for day, window in watched.windows.items()
            if state.first <= day <= state.through
        }
        if gone := known.keys() - wanted.keys():
            with self._workspace.database.write() as transaction:
                stored.forget_windows(transaction, watched.name, gone)
        for day, fingerprint in wanted.items():
            if day == max(wanted) and day >= state.last_window and fingerprint != state.judged:
                self._judge(watched, state, day)
            elif fingerprint != known.get(day) and not self._workspace.replaying:
                self._search(watched, day)

    def _judge(self, watched: StoredWatch, state: WatchState, day: date) -> None:
        judgement = Judgement(watched, state, day)
        window = watched.windows.get(day)
        table, found = self._search(watched, day) if window else (None, Findings())
        lifecycle, ids = Lifecycle(self._workspace), [shift.id for shift in state.shifts]
        judgement.close_accepted(lifecycle.accepted(ids, watched.judged_at(day)))
        if table:
            judgement.follow_open_shifts()
        if window:
            state.last_window, state.judged = day, watched.fingerprint(window)
            if table:
                judgement.take_movers(window, table, found.movers)
        state.through = max(state.through, day)
        save = partial(stored.write_state, watch=watched.name, state=state.model_dump_json())
        lifecycle.record(judgement.incidents(), save)

    def _search(self, watched: StoredWatch, day: date) -> tuple[DemandTable | None, Findings]:
        """Store a window's result. A watch that cannot be answered says why, and stops no other."""
        window, demand = watched.windows[day], watched.demand
        try:
            table = watched.table(window.baseline, window.current)
            found = demand.search(demand.narrowed(table), watched.watch)
        except (InputError, NotEnoughDataError) as error:
            table, found = None, Findings(notes=(f"Not searched: {error}.",), conclusive=False)
        if not self._workspace.replaying:  # Only its incidents are ever seen.
            sides = window.baseline, window.current
            searched = stored.Searched(
                watched.name, day, watched.fingerprint(window), *sides, found.notes
            )
            with self._workspace.database.write() as transaction:
                stored.write_result(transaction, searched, found.movers, found.patterns)
        return table, found
