"""Reading the demand that a `Selection` describes, for comparisons, searches and watches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import chain
from typing import Self

import polars as pl

from tapshift.batch.demand import DemandTable, check_periods, comparable_days
from tapshift.batch.patterns import Findings, find_patterns
from tapshift.batch.patterns.search import is_large
from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, Calendar
from tapshift.coverage import days_with_data
from tapshift.errors import NotEnoughDataError, NotFoundError
from tapshift.periods import Period, PeriodText
from tapshift.places import kind_of, riders_of
from tapshift.service.workspace import Workspace
from tapshift.settings.section import Section
from tapshift.settings.watches import PatternRules, Selection
from tapshift.stops import Stops
from tapshift.wording import counted, listed, plural


class TwoPeriods(Section):
    baseline: PeriodText
    """The service days to compare against, such as 2019-10-01..2019-10-31."""

    current: PeriodText
    """The service days to judge."""


@dataclass(frozen=True)
class Demand:
    workspace: Workspace
    selection: Selection
    extract: pl.DataFrame | None = None

    def read_once(self, *spans: Sequence[date]) -> Self:
        """For several questions about these days and no others."""
        selection, days = self.selection, [day for span in spans for day in span]
        filters = selection.hours, selection.category
        return replace(
            self, extract=self.workspace.history.extract(kind_of(selection.by), days, *filters)
        )

    @cached_property
    def calendar(self) -> Calendar:
        return self.workspace.history.calendar()

    @cached_property
    def stops(self) -> Stops:
        return self.workspace.history.stops()

    @cached_property
    def only(self) -> tuple[str, ...]:
        return self.workspace.history.counted_as(self.selection.by, self.selection.only)

    @property
    def names(self) -> Mapping[str, str]:
        return self.stops.names if self.selection.by == "stop" else {}

    def riders(
        self,
        by: str,
        *spans: Sequence[date],
        hourly: bool = False,
        only: tuple[str, ...] = (),
        masked: bool = True,
    ) -> pl.DataFrame:
        """Rows of `day`, `time`, `place` and `riders` on the days of each span. Null is unknown."""
        selection, minutes = self.selection, HOUR_MINUTES if hourly else DAY_MINUTES
        extract = None if hourly else self.extract
        if extract is not None:  # It holds no days between the spans, so one read does for all.
            spans = (sorted(chain(*spans)),)
        sums = [
            self.workspace.history.counts(
                kind_of(by),
                minutes,
                Period(days[0], days[-1]),
                hours=selection.hours,
                mode=selection.mode,
                only=only,
                category=selection.category,
                masked=masked,
                extract=extract,
            )
            .filter(pl.col("day").is_in(list(days)))
            .select("day", "time", "place", riders=riders_of(selection.measure))
            for days in spans
        ]
        return pl.concat(sums)

    def days_with_riders(self, days: Sequence[date]) -> list[date]:
        """Those on which the selected mode, hours and measure had data somewhere."""
        return days_with_data(self.riders("network", days, masked=False)) if days else []

    def choose_days(self, periods: TwoPeriods) -> tuple[list[date], list[date], list[str]]:
        """Each period's days to use, and a note on any that had to be left out."""
        check_periods(periods.baseline, periods.current)
        whole, day_type = self.workspace.whole_days().frame, self.selection.day_type
        chosen, notes = [], []
        for period in (periods.baseline, periods.current):
            if self.selection.hours:
                self.workspace.history.require_hourly(period)
            days = comparable_days(whole["day"].to_list(), period, day_type, self.calendar)
            if not (days := self.days_with_riders(days)):
                raise NotEnoughDataError(f"there are no {self.selection.what()} in {period}")
            wanted = [day for day in period.days() if day_type.includes(day, self.calendar)]
            if absent := [str(day) for day in wanted if day not in days]:
                notes.append(
                    f"Left out {counted(len(absent), 'day')} with missing or unfinished data: "
                    f"{listed(absent)}."
                )
            chosen.append(days)
        return chosen[0], chosen[1], notes

    def table(self, baseline: Sequence[date], current: Sequence[date]) -> DemandTable:
        table = self.narrowed(self.whole_table(baseline, current))
        if not table.values.any():
            raise NotEnoughDataError(
                f"no riders to compare: the chosen {plural(self.selection.by)} had no "
                f"{self.selection.what()} on those days"
            )
        return table

    def narrowed(self, table: DemandTable) -> DemandTable:
        return table.only(self.only) if self.only else table

    def whole_table(self, baseline: Sequence[date], current: Sequence[date]) -> DemandTable:
        """Every place that had riders, and any named in `only` that had none."""
        by, only = self.selection.by, self.only
        rows = (
            self.riders(by, baseline, current).drop("time").filter(pl.col("riders").ne_missing(0))
        )
        idle = self._known(sorted(set(only) - set(rows["place"]))) if only else []
        nobody = [(baseline[0], place, 0) for place in idle]
        rows = pl.concat([rows, pl.DataFrame(nobody, rows.schema, orient="row")])
        if rows["place"].is_null().all():
            sent = by in ("route", "category")
            remedy = f"map a `{by}` column" if sent else "describe the stops with `--stops`"
            raise NotEnoughDataError(
                f"no {self.selection.what()} on those days have a {by}: {remedy}"
            )
        return DemandTable.on_days(rows, baseline, current)

    def search(self, table: DemandTable, rules: PatternRules) -> Findings:
        """The default search: in one worker, or spread over all of them if it is large."""
        if is_large(table):
            return find_patterns(table, rules, self.names, self.workspace.executor)
        return self.workspace.compute(find_patterns, table, rules, self.names)

    def _known(self, places: list[str]) -> list[str]:
        """Places without riders on the chosen days, so long as they exist at all."""
        by = self.selection.by
        unknown = set(places) - set(self.stops.frame["stop"] if by == "stop" else ())
        if unknown:
            ever = self.workspace.history.counts(kind_of(by), DAY_MINUTES, only=tuple(unknown))
            unknown -= set(ever["place"])
        if unknown:
            raise NotFoundError(
                f"there is no {by} {listed([repr(place) for place in sorted(unknown)])}: "
                f"give ids as `tapshift counts --by {by}` prints them"
            )
        return places
