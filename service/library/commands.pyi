# Made by `make reference`.
# fmt: off
from collections.abc import Mapping, Sequence
from datetime import date
from os import PathLike
from typing import Any, Literal

import polars as pl

from tapshift.service.catalogue import Operation

class Commands:
    def _run(self, operation: Operation, values: Mapping[str, Any]) -> pl.DataFrame: ...
    def load(
        self,
        files: str | PathLike[str] | Sequence[str | PathLike[str]] = ...,
        *,
        timezone: str = ...,
        country: str = ...,
        day_starts_at: int = ...,
        column: str | Sequence[str] = ...,
        entry: str | Sequence[str] = ...,
        exit: str | Sequence[str] = ...,
        source_timezone: str = ...,
        date_order: Literal['dmy', 'mdy'] = ...,
        decimal_mark: Literal['point', 'comma'] = ...,
        sheet: str | Sequence[str] = ...,
        wide: Literal['time', 'stop', 'category'] = ...,
        cumulative: bool = ...,
        missing: str | Sequence[str] = ...,
        stop_column: str | Sequence[str] = ...,
        encoding: str = ...,
        earliest: date | str = ...,
        future_minutes: int = ...,
        max_stops: int = ...,
        max_categories: int = ...,
        max_field_length: int = ...,
        stops: str | PathLike[str] | Sequence[str | PathLike[str]] = ...,
        interval: int = ...,
        replace: bool = ...,
        add: bool = ...,
        merge: bool = ...,
        instead_of: str = ...,
        dry_run: bool = ...,
    ) -> pl.DataFrame:
        """Load files of validations or interval counts."""
    def loads(
        self,
    ) -> pl.DataFrame:
        """List each load and live source, with its riders and days."""
    def unload(
        self,
        load: str,
        *,
        first: str = ...,
        last: str = ...,
        dry_run: bool = ...,
    ) -> pl.DataFrame:
        """Remove a load, or a span of a live source."""
    def coverage(
        self,
    ) -> pl.DataFrame:
        """List the days that are whole, partial or missing."""
    def status(
        self,
    ) -> pl.DataFrame:
        """Show what each source has sent, and how fresh it is."""
    def rejects(
        self,
        *,
        source: str = ...,
        reason: str = ...,
        limit: int = ...,
    ) -> pl.DataFrame:
        """List rejected records, with reason and position."""
    def rejects_retry(
        self,
        *,
        reason: str = ...,
    ) -> pl.DataFrame:
        """Read rejected Kafka positions again."""
    def stops(
        self,
        *,
        search: str = ...,
        platforms: bool = ...,
    ) -> pl.DataFrame:
        """List the stops, with their names, places and lines."""
    def stops_merge(
        self,
        old: str,
        new: str,
    ) -> pl.DataFrame:
        """Join a renumbered or respelt stop to its history."""
    def stops_unmerge(
        self,
        old: str,
    ) -> pl.DataFrame:
        """Undo the merging of a stop."""
    def kinds(
        self,
    ) -> pl.DataFrame:
        """List the kinds of place that riders can be split by."""
    def counts(
        self,
        *,
        by: str = ...,
        every: Literal['15min', 'hour', 'day', 'week', 'month'] = ...,
        first: date | str = ...,
        last: date | str = ...,
        only: str | Sequence[str] = ...,
        category: str | Sequence[str] = ...,
        day_type: str = ...,
        names: bool = ...,
    ) -> pl.DataFrame:
        """Print entries and exits by place, from quarter hours to months."""
    def export(
        self,
        file: str | PathLike[str],
        *,
        by: str = ...,
        every: Literal['15min', 'hour', 'day', 'week', 'month'] = ...,
        first: date | str = ...,
        last: date | str = ...,
        only: str | Sequence[str] = ...,
        category: str | Sequence[str] = ...,
        day_type: str = ...,
        names: bool = ...,
        layout: Literal['counts', 'tides'] = ...,
    ) -> pl.DataFrame:
        """Write counts as CSV, Parquet or TIDES."""
    def compare(
        self,
        *,
        baseline: str,
        current: str,
        by: str = ...,
        category: str | Sequence[str] = ...,
        mode: str = ...,
        only: str | Sequence[str] = ...,
        day_type: str = ...,
        hours: str = ...,
        measure: Literal['entries', 'exits', 'both'] = ...,
        top: int = ...,
    ) -> pl.DataFrame:
        """Describe how demand differs between two periods."""
    def patterns(
        self,
        *,
        baseline: str,
        current: str,
        by: str = ...,
        category: str | Sequence[str] = ...,
        mode: str = ...,
        only: str | Sequence[str] = ...,
        day_type: str = ...,
        hours: str = ...,
        measure: Literal['entries', 'exits', 'both'] = ...,
        min_support: float = ...,
        min_lift: float = ...,
        margin: float = ...,
        max_p: float = ...,
        exhaustive: bool = ...,
    ) -> pl.DataFrame:
        """Find the orders of demand that broke between two periods."""
    def impact(
        self,
        *,
        only: str | Sequence[str],
        current: str,
        by: str = ...,
    ) -> pl.DataFrame:
        """Estimate what a closure or another change did to ridership."""
    def report(
        self,
        *,
        first: date | str,
        last: date | str,
        out: str | PathLike[str] = ...,
    ) -> pl.DataFrame:
        """Write the ridership report of a week, a month or any span."""
    def watches(
        self,
        *,
        name: str = ...,
        last: date | str = ...,
        limit: int = ...,
    ) -> pl.DataFrame:
        """Show what the service's watches have found, and when."""
    def forecast(
        self,
        *,
        cluster_count: int = ...,
        cluster_distance: Literal['autocorrelation', 'periodogram'] = ...,
        training_days: int = ...,
        model_seconds: float = ...,
        search_every_days: int = ...,
        by: Literal['stop', 'route', 'line', 'zone', 'mode', 'network'] = ...,
        measure: Literal['entries', 'exits'] = ...,
        only: str | Sequence[str] = ...,
        start: str = ...,
        hours: int = ...,
        days: int = ...,
        every: Literal['hour', 'day', 'month'] = ...,
        method: Literal['auto', 'paper'] = ...,
    ) -> pl.DataFrame:
        """Forecast riders by stop, route or line, up to two years ahead."""
    def forecast_accuracy(
        self,
        *,
        by: Literal['stop', 'route', 'line', 'zone', 'mode', 'network'] = ...,
        measure: Literal['entries', 'exits'] = ...,
        only: str | Sequence[str] = ...,
        ahead: int = ...,
        every: Literal['hour', 'day', 'month'] = ...,
        last: date | str = ...,
    ) -> pl.DataFrame:
        """Show each place's error on past days, by how far ahead."""
    def forecast_served(
        self,
        *,
        stop: str = ...,
        days: int = ...,
    ) -> pl.DataFrame:
        """Show the service's stored forecasts beside what happened."""
    def forecast_scores(
        self,
    ) -> pl.DataFrame:
        """Show the error and coverage of the stored forecasts."""
    def clusters(
        self,
        *,
        cluster_count: int = ...,
        cluster_distance: Literal['autocorrelation', 'periodogram'] = ...,
        last: date | str = ...,
        by: Literal['stop', 'route'] = ...,
        stored: bool = ...,
    ) -> pl.DataFrame:
        """Group stops by the rhythm of their demand."""
    def cointegration(
        self,
        *,
        cluster_count: int = ...,
        cluster_distance: Literal['autocorrelation', 'periodogram'] = ...,
        last: date | str = ...,
        by: Literal['stop', 'route'] = ...,
        stored: bool = ...,
        stop: str = ...,
    ) -> pl.DataFrame:
        """Relate each stop to its cluster's representative."""
    def backtest(
        self,
        *,
        cluster_count: int = ...,
        cluster_distance: Literal['autocorrelation', 'periodogram'] = ...,
        last: date | str = ...,
        by: Literal['stop', 'route', 'line', 'zone', 'mode', 'network'] = ...,
        stored: bool = ...,
        training_days: int = ...,
        model_seconds: float = ...,
        measure: Literal['entries', 'exits'] = ...,
        only: str | Sequence[str] = ...,
        days: int = ...,
        ahead: int = ...,
        every: Literal['hour', 'day', 'month'] = ...,
    ) -> pl.DataFrame:
        """Score the forecasting models on past days."""
    def now(
        self,
        *,
        at: str = ...,
    ) -> pl.DataFrame:
        """Show today's demand against what was expected."""
    def alerts(
        self,
        *,
        only_open: bool = ...,
        kind: Literal['drop', 'surge', 'network', 'feed', 'shift', 'opening'] | Sequence[Literal['drop', 'surge', 'network', 'feed', 'shift', 'opening']] = ...,
        first: date | str = ...,
        last: date | str = ...,
        stop: str = ...,
    ) -> pl.DataFrame:
        """List incidents."""
    def alerts_show(
        self,
        id: str,
    ) -> pl.DataFrame:
        """Show an incident's stops, history and deliveries."""
    def alerts_evidence(
        self,
        id: str,
    ) -> pl.DataFrame:
        """Show observed and expected riders around an incident."""
    def alerts_ack(
        self,
        id: str,
        *,
        user: str = ...,
    ) -> pl.DataFrame:
        """Acknowledge an incident."""
    def alerts_accept(
        self,
        id: str,
        *,
        user: str = ...,
    ) -> pl.DataFrame:
        """Close an incident by accepting it as the new normal."""
    def alerts_mark(
        self,
        id: str,
        *,
        user: str = ...,
        verdict: Literal['false-alarm', 'data-fault'],
        note: str = ...,
    ) -> pl.DataFrame:
        """Mark an incident as a false alarm or a data fault."""
    def alerts_test(
        self,
        *,
        target: str | Sequence[str] = ...,
    ) -> pl.DataFrame:
        """Send a test message to each delivery target."""
    def replay(
        self,
        *,
        sensitivity: float = ...,
        accept_after_days: float = ...,
        grace_minutes: float = ...,
        first: date | str,
        last: date | str,
    ) -> pl.DataFrame:
        """Show the incidents that past days would have raised."""
    def plans(
        self,
    ) -> pl.DataFrame:
        """List planned closures and special days."""
    def plans_add(
        self,
        *,
        first: str,
        last: str = ...,
        kind: Literal['closure', 'event', 'holiday'] = ...,
        stop: str | Sequence[str] = ...,
        line: str | Sequence[str] = ...,
        type: str = ...,
        note: str = ...,
        replaces: str = ...,
    ) -> pl.DataFrame:
        """Add a planned closure or a special day."""
    def plans_import(
        self,
        file: str | PathLike[str],
        *,
        stop: str | Sequence[str] = ...,
        type: str = ...,
        date_order: Literal['dmy', 'mdy'] = ...,
    ) -> pl.DataFrame:
        """Import a calendar of events and closures, or update it."""
    def plans_remove(
        self,
        id: str,
    ) -> pl.DataFrame:
        """Remove a planned closure or a special day."""
    def backup(
        self,
        file: str | PathLike[str],
    ) -> pl.DataFrame:
        """Write a consistent copy of the database."""
