"""Forecasts for any kind of place. Their means are the baseline's, and add up across kinds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

import numpy as np

from tapshift.batch.baseline.past import Past
from tapshift.batch.forecasting.direct import direct_forecast
from tapshift.batch.forecasting.result import Forecast
from tapshift.grid import Grid
from tapshift.places import Place, SeriesKind

Forecaster = Callable[..., Forecast]  # Called as `direct_forecast` is.
QUICK: Forecaster = partial(direct_forecast, boost=False)


def forecast_places(
    past: Past, start: datetime, end: datetime, kinds: Sequence[SeriesKind], forecaster: Forecaster
) -> list[Forecast]:
    """One for each kind, with places under their ids."""
    parts, hierarchy = _forecast_parts(past, start, end, forecaster), past.exclusions.hierarchy
    means = Grid(parts.intervals, parts.stops, parts.mean, past.parts.minutes, past.parts.calendar)

    def of_sums(kind: SeriesKind) -> Forecast:
        """A sum's errors are not the sum of its parts', so it is tried on its own past."""
        places, sharers = (
            hierarchy.places(kind),
            past.sharers if kind in hierarchy.sharers else None,
        )
        history = sharers.narrowed(places) if sharers else hierarchy.summed(past.parts, places)
        normal, hidden = past.exclusions.normal_past(history)
        ahead = replace(past, exclusions=past.exclusions.without_ongoing()[0])
        mean = hierarchy.summed(
            means, places, sharers and ahead.expected_sharers(start, end)
        ).values
        return QUICK(normal, start, end, exclude=hidden, mean=mean)

    def of_kind(kind: SeriesKind) -> Forecast:
        forecast = parts.narrowed(np.array([Place.parse(one).kind == kind for one in parts.stops]))
        if hierarchy.places(kind):
            forecast = forecast.beside(of_sums(kind))
        return replace(forecast, stops=tuple(Place.parse(place).id for place in forecast.stops))

    return [of_kind(kind) for kind in kinds]


def _forecast_parts(past: Past, start: datetime, end: datetime, forecaster: Forecaster) -> Forecast:
    """Alerts go on holding a disrupted place against what is normal. A forecast says what will
    come, so there it follows the disruption."""
    normal, hidden = past.exclusions.normal_past(past.parts)
    forecast = forecaster(normal, start, end, exclude=hidden)
    rest, places = past.exclusions.without_ongoing()
    disrupted = np.array([place in places for place in forecast.stops])
    if not disrupted.any():
        return forecast
    actual, hidden = rest.normal_past(past.parts)
    followed = QUICK(actual, start, end, exclude=hidden)
    for riders, others in zip(forecast.arrays, followed.arrays, strict=True):
        riders[:, disrupted] = others[:, disrupted]
    labels = [label if label == "closed" else "disrupted" for label in followed.methods]
    return replace(forecast, methods=tuple(np.where(disrupted, labels, forecast.methods).tolist()))
