"""Forecasts for any kind of place. Their means are the baseline's, and add up across kinds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property, partial

import numpy as np

from tapshift.arrays import Mask, Singles
from tapshift.batch.baseline.closures import open_shares
from tapshift.batch.baseline.crowds import Crowds
from tapshift.batch.baseline.events import Listed, local_events
from tapshift.batch.baseline.expected import ForecastInput
from tapshift.batch.baseline.hierarchy import Hierarchy
from tapshift.batch.baseline.past import Past
from tapshift.batch.forecasting.direct import direct_forecast, predict
from tapshift.batch.forecasting.result import Forecast
from tapshift.calendar import DAY_MINUTES
from tapshift.grid import Grid
from tapshift.places import Place, SeriesKind

Forecaster = Callable[..., Forecast]  # Called as `direct_forecast` is.
QUICK: Forecaster = partial(direct_forecast, boost=False)

_STILL_OPEN = 0.1  # With this share of its riders, a place that is planned as closed is not.


def means_only(history: Grid, start: datetime, end: datetime, *, exclude: Mask | None) -> Forecast:
    """For parts that are only added up, and whose own intervals nobody will see."""
    return predict(ForecastInput.of(history, start, end, exclude), [], boost=False)


@dataclass(frozen=True)
class Outlook:
    """The forecast of [start, end). The `forecaster` serves the parts, and `for_sums` gives sums
    of them their medians and intervals."""

    past: Past
    start: datetime
    end: datetime
    forecaster: Forecaster = QUICK
    for_sums: Forecaster = QUICK

    def of(self, kind: SeriesKind, *, by_day: bool = False) -> Forecast:
        """With places under their ids. Day totals need an outlook of whole service days."""
        places = self.past.places(kind)
        if by_day and self.past.parts.minutes < DAY_MINUTES:
            crowds = self._crowds.by_day(self._quiet.intervals)
            forecast = self._of_sums(places, by_day=True)
        else:
            crowds, sums = self._crowds, self._hierarchy.places(kind)
            forecast = self._quiet.at(places[: len(places) - len(sums)])
            forecast = forecast.beside(self._of_sums(sums)) if sums else forecast
        events = [
            one for one in local_events(self.past.plans) if one.bears_on(self.start, self.end)
        ]
        forecast = forecast.with_crowds(crowds.summed(places, self._hierarchy, events))
        labels = zip(forecast.stops, forecast.methods, strict=True)
        return replace(
            forecast,
            stops=tuple(Place.parse(place).id for place in forecast.stops),
            methods=tuple(self._labels.get(place, label) for place, label in labels),
        )

    def spread(self, days: Grid, kind: SeriesKind) -> Singles:
        """The parts' totals for its `days`, spread as its hours are, at the places of a kind."""
        hours = self._crowds.added_to(self._like(self._quiet.mean))
        shares = days.at(hours.stops) / hours.by_day().clip(0.01)
        values = hours.values * shares[hours.intervals["day"].rle_id().to_numpy()]
        sharers = self._sharers if kind in self._hierarchy.sharers else None
        places = self.past.places(kind)
        return self.past.summed_as_planned(self._like(values), places, sharers).values

    @property
    def _hierarchy(self) -> Hierarchy:
        return self.past.exclusions.hierarchy

    def _of_sums(self, places: Sequence[str], *, by_day: bool = False) -> Forecast:
        """A sum's errors are not the sum of its parts', so it is tried on its own past."""
        past, kind = self.past, Place.parse(places[0]).kind
        sharers = past.sharers if kind in self._hierarchy.sharers else None
        history = (
            sharers.narrowed(places) if sharers else self._hierarchy.summed(past.quiet, places)
        )
        normal, hidden = past.exclusions.normal_past(history)
        split = sharers and self._sharers
        means = past.summed_as_planned(self._like(self._quiet.mean), places, split)
        if by_day:
            hidden = replace(normal, values=hidden.astype(np.float32)).daily().values > 0
            normal, means = normal.daily(), means.daily()
        return self.for_sums(normal, self.start, self.end, exclude=hidden, mean=means.values)

    @cached_property
    def _quiet(self) -> Forecast:
        """At the parts, without crowds. Alerts go on holding a disrupted place against what is
        normal. A forecast says what will come, so it follows the disruption."""
        normal = self._normal.scaled(self._open)
        rest, ends = self.past.exclusions.without_ongoing()
        until = [ends[place].timestamp() if place in ends else 0 for place in normal.stops]
        disrupted = self._like(normal.mean).edges()[:-1, None] < np.array(until)
        # A closure that the counts bear out stays as planned.
        lately = self.past.quiet.between(
            self.past.exclusions.start - timedelta(days=1), None
        ).values
        shut = np.nansum(lately, axis=0) <= _STILL_OPEN * len(lately) * self._normal.mean.mean(
            axis=0
        )
        disrupted &= ~(shut & (self._open == 0))
        if not disrupted.any():
            return normal
        actual, hidden = rest.normal_past(self.past.quiet)
        followed = QUICK(actual, self.start, self.end, exclude=hidden)
        for riders, others in zip(normal.arrays, followed.arrays, strict=True):
            riders[disrupted] = others[disrupted]
        labels = [label if label == "closed" else "disrupted" for label in followed.methods]
        methods = np.where(disrupted.any(axis=0), labels, normal.methods)
        return replace(normal, methods=tuple(methods.tolist()))

    @cached_property
    def _normal(self) -> Forecast:
        normal, hidden = self.past.exclusions.normal_past(self.past.quiet)
        return self.forecaster(normal, self.start, self.end, exclude=hidden)

    @cached_property
    def _open(self) -> Singles:
        sharers = self._sharers if self.past.closes_lines(self.start, self.end) else None
        return open_shares(self._like(self._normal.mean), self.past.plans, self._hierarchy, sharers)

    @cached_property
    def _sharers(self) -> Grid | None:
        followed = replace(self.past, exclusions=self.past.exclusions.without_ongoing()[0])
        return followed.expected_sharers(self.start, self.end)

    @cached_property
    def _listed(self) -> Listed:
        return self.past.events.ahead(self._normal.intervals)

    @cached_property
    def _crowds(self) -> Crowds:
        """None comes to a closed place, and none takes away more riders than there are."""
        crowds = self.past.crowds(self._listed, self._normal.intervals)
        shares, quiet = (self._like(x).at(crowds.venues) for x in (self._open, self._quiet.mean))
        return replace(crowds, draws=np.maximum(crowds.draws * shares, -quiet))

    @cached_property
    def _labels(self) -> dict[str, str]:
        """What served each part, where that says more than a sum's own label."""
        quiet, listed = self._quiet, self._listed
        labels = dict(zip(quiet.stops, quiet.methods, strict=True))
        events = np.where(listed.untried.any(axis=0), "first event", "event").tolist()
        closed = np.array(quiet.stops, object)[(self._open < 1).any(axis=0)]
        planned = dict(zip(listed.crowds.venues, events, strict=True))
        planned |= dict.fromkeys(closed, "planned closure")
        planned = {one: why for one, why in planned.items() if labels.get(one) != "closed"}
        sums = self._hierarchy.containing(planned)
        alone = {one: [*parts] for one in sums if len(parts := self._hierarchy.shares_in(one)) == 1}
        return labels | planned | {one: planned[part] for one, (part,) in alone.items()}

    def _like(self, riders: Singles) -> Grid:
        return replace(self.past.parts, intervals=self._normal.intervals, values=riders)


def forecast_places(
    past: Past, start: datetime, end: datetime, kinds: Sequence[SeriesKind], forecaster: Forecaster
) -> list[Forecast]:
    """One for each kind, with places under their ids."""
    outlook = Outlook(past, start, end, forecaster)
    return [outlook.of(kind) for kind in kinds]
