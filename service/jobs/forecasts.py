"""Keeps a forecast of the next seven days in the store, and scores it as the counts come in."""

import hashlib
from datetime import date, timedelta
from functools import partial

import polars as pl

from tapshift.batch.forecasting.auto import auto_forecast
from tapshift.batch.forecasting.direct import direct_forecast
from tapshift.batch.forecasting.horizon import MOST_DAYS_AHEAD
from tapshift.batch.forecasting.places import forecast_places
from tapshift.batch.forecasting.rows import packed, unpacked
from tapshift.batch.forecasting.scoring import RUNNING_DAYS, running_ratio, score
from tapshift.calendar import Calendar
from tapshift.errors import NotEnoughDataError
from tapshift.periods import Period
from tapshift.places import UNLOCATED, SeriesKind
from tapshift.service.clustering import fresh_fit
from tapshift.service.workspace import Workspace
from tapshift.store import forecasts as stored
from tapshift.store.clusters import read_result
from tapshift.store.incidents import count_changes, read_judgements
from tapshift.store.plans import read_plans
from tapshift.stream.expectations import Basis, coarse_minutes

_LOOKING_AHEAD = timedelta(days=MOST_DAYS_AHEAD + 1)  # Riders come some hours before an event.


class ForecastJob:
    name = "forecasts"
    every_seconds = 20.0

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def run(self) -> bool:
        calendar = self._workspace.history.calendar()
        days = self._workspace.whole_days().frame
        self._forget_scores(days)
        if days.is_empty():
            return self._withdraw()
        with self._workspace.database.read() as reader:
            first_run = stored.read_issue(reader) is None
        if first_run and days.height > 1:  # Yesterday's forecast, so that there is a score at once.
            self._issue(days.head(-1), calendar)
        # Scoring comes first, because a new forecast drops the oldest ones.
        scored = self._score(days, calendar)
        return self._issue(days, calendar) or scored

    def _forget_scores(self, days: pl.DataFrame) -> None:
        """Drop the scores of days that have been unloaded."""
        with self._workspace.database.read() as reader:
            gone = set(stored.read_scores(reader)["day"]) - set(days["day"])
        if gone:
            with self._workspace.database.write() as transaction:
                stored.drop_scores(transaction, sorted(gone))
                stored.write_accuracy(transaction, _accuracy(stored.read_scores(transaction)))

    def _withdraw(self) -> bool:
        """Drop a forecast whose counts have been unloaded. Return whether there was one."""
        with self._workspace.database.read() as reader:
            if stored.read_issue(reader) is None:
                return False
        with self._workspace.database.write() as transaction:
            stored.drop_forecasts(transaction)
        return True

    def _issue(self, days: pl.DataFrame, calendar: Calendar) -> bool:
        workspace, origin = self._workspace, days["day"][-1] + timedelta(days=1)
        inputs = self._inputs(days, origin, calendar)
        with workspace.database.read() as reader:
            previous = stored.read_issue(reader)
        if previous and previous.inputs == inputs:
            return False
        minutes = coarse_minutes(days["minutes"][-1])
        try:
            rows = self._forecast(origin, minutes, calendar)
        except NotEnoughDataError:  # Only exits so far.
            return self._withdraw()
        now = workspace.clock.now()
        issue = stored.Issue(origin=origin, minutes=minutes, made_at=now, inputs=inputs)
        with workspace.database.write() as transaction:
            stored.write_forecast(transaction, issue, rows, workspace.settings.keep_forecast_days)
        return True

    def _inputs(self, days: pl.DataFrame, origin: date, calendar: Calendar) -> str:
        """A digest of all that the forecast depends on."""
        start = calendar.start_of(origin)
        with self._workspace.database.read() as reader:
            parts = [
                (origin, days.height, days["revision"].max()),
                (calendar.timezone, calendar.country, sorted(calendar.extra_holidays)),
                (count_changes(reader, start), read_judgements(reader)),
                [plan for plan in read_plans(reader) if plan.start < start + _LOOKING_AHEAD],
                read_result(reader, "fit"),
            ]
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def _forecast(self, origin: date, minutes: int, calendar: Calendar) -> pl.DataFrame:
        workspace, start = self._workspace, calendar.start_of(origin)
        end = calendar.start_of(origin + timedelta(days=MOST_DAYS_AHEAD))
        basis = Basis.read(workspace.history, workspace.database, start, minutes)
        fit = fresh_fit(workspace, basis)  # Without one, the cluster job's next brings this back.
        forecaster = partial(auto_forecast, fit=fit) if fit else direct_forecast
        kinds: list[SeriesKind] = ["stop", "network"]
        stops, network = workspace.compute(
            forecast_places, basis.past(), start, end, kinds, forecaster
        )
        whole = packed(network).with_columns(stop=pl.lit(None, pl.String))
        return pl.concat([packed(stops), whole])

    def _score(self, days: pl.DataFrame, calendar: Calendar) -> bool:
        workspace = self._workspace
        with workspace.database.read() as reader:
            issue = stored.read_issue(reader)
            if issue is None:
                return False
            due = stored.read_unscored(reader, days.filter(pl.col("minutes") <= issue.minutes))
        for day, revision, origins in due:
            counts = workspace.history.counts("stop", issue.minutes, Period(day, day))
            counts = counts.select(
                "time", stop=pl.col("place").fill_null(UNLOCATED), actual="entries"
            )
            with workspace.database.read() as reader:
                served = (stored.read_stops_forecast(reader, origin, day) for origin in origins)
                sums = [score(unpacked(rows, issue.minutes, calendar), counts) for rows in served]
            with workspace.database.write() as transaction:
                for origin, one in zip(origins, sums, strict=True):
                    stored.write_score(transaction, origin, day, revision, one)
                stored.write_accuracy(transaction, _accuracy(stored.read_scores(transaction)))
        return bool(due)


def _accuracy(scores: pl.DataFrame) -> list[stored.Accuracy]:
    by_lead = scores.partition_by("days_ahead", as_dict=True)
    return [
        stored.Accuracy(
            days_ahead,
            error=running_ratio(days["absolute_error"], days["riders"]),
            coverage=running_ratio(days["covered"], days["judged"]),
            days=min(days.height, RUNNING_DAYS),
        )
        for (days_ahead,), days in sorted(by_lead.items())
    ]
