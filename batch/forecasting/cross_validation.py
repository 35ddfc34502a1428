"""Each place's error and coverage by how far ahead, from forecasts made on past days."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl

from tapshift.arrays import Mask, Singles
from tapshift.batch.baseline.expected import ForecastInput
from tapshift.batch.baseline.past import Past
from tapshift.batch.forecasting.direct import predict, sample_of, spread_of, trials
from tapshift.batch.forecasting.horizon import MOST_DAYS, MOST_DAYS_AHEAD, Every, Horizon
from tapshift.batch.forecasting.intervals import Spread
from tapshift.batch.forecasting.places import Forecaster, means_only
from tapshift.batch.forecasting.result import Forecast
from tapshift.batch.forecasting.scoring import score_terms
from tapshift.batch.forecasting.spans import Span
from tapshift.grid import Grid
from tapshift.places import SeriesKind

# A week is scored day by day, and a longer forecast up to each of these days.
_LEADS = np.array([MOST_DAYS_AHEAD, 31, 92, 183, 275, 366, 548, MOST_DAYS])
_CALIBRATED_FOR = 14  # Days. Sizing the intervals anew at each origin would take ten times as long.


def cross_validation(
    recent: Past,
    years: Past | None,
    truth: Grid,
    kind: SeriesKind,
    every: Every,
    origins: Sequence[date],
    days: int,
) -> pl.DataFrame:
    """Sums of `score_terms` by `place` and `days_ahead`, and the `origins` scored.

    The pasts are as a `Span` takes them. `truth` has hours or days, under the places' ids.
    """
    calendar, forecaster, sums = truth.calendar, _Calibrated(), []
    shown = kind == "stop" and recent.parts.minutes == truth.minutes
    of_parts: Forecaster = forecaster if shown else means_only
    for origin in origins:
        horizon = Horizon(*(calendar.start_of(origin + timedelta(days=day)) for day in (0, days)))
        then = recent.as_of(horizon.start), years and years.as_of(horizon.start)
        forecast = Span(*then, horizon, every, of_parts, forecaster).forecast(kind)
        sums.append(_scored(forecast, truth, horizon))
    return pl.concat(sums).group_by("place", "days_ahead").sum().sort("place", "days_ahead")


@dataclass
class _Calibrated:
    """`direct_forecast` without its boosting, keeping its spread for some origins to come."""

    kept: dict[object, tuple[datetime, Spread]] = field(default_factory=dict)

    def __call__(
        self,
        history: Grid,
        start: datetime,
        end: datetime,
        *,
        exclude: Mask | None = None,
        mean: Singles | None = None,
    ) -> Forecast:
        given, key = ForecastInput.of(history, start, end, exclude), (history.minutes, mean is None)
        if key not in self.kept or start >= self.kept[key][0]:
            tried = trials(given, sample_of(given), boost=False)
            until = start + timedelta(days=min(_CALIBRATED_FOR, len(tried)))
            self.kept[key] = until, spread_of(given, tried)
        return predict(given, [], boost=False, mean=mean, spread=self.kept[key][1])


def _scored(forecast: Forecast, truth: Grid, horizon: Horizon) -> pl.DataFrame:
    calendar = truth.calendar
    intervals = calendar.intervals(horizon.start, horizon.end, truth.minutes)
    counted = truth.between(horizon.start, horizon.end).at(forecast.stops)
    counted = np.pad(
        counted, ((0, intervals.height - len(counted)), (0, 0)), constant_values=np.nan
    )
    firsts = intervals["time"].search_sorted(forecast.intervals["time"]).to_numpy().astype(np.intp)
    actual = np.add.reduceat(counted, firsts)
    lasts = np.append(firsts[1:], intervals.height) - 1
    lead = (intervals["day"].gather(lasts) - intervals["day"][0]).dt.total_days().to_numpy() + 1
    cells = score_terms(actual, *forecast.arrays) | {"origins": np.isfinite(actual)}
    band = _LEADS[np.searchsorted(_LEADS, lead)] if lead[-1] > MOST_DAYS_AHEAD else lead
    bands, starts = np.unique(band, return_index=True)
    sums = {name: np.add.reduceat(one.astype(np.float64), starts) for name, one in cells.items()}
    sums["origins"] = sums["origins"].clip(max=1)
    return pl.DataFrame(
        {
            "place": np.tile(forecast.stops, len(bands)),
            "days_ahead": np.repeat(bands.clip(max=lead[-1]), len(forecast.stops)),
            **{name: one.ravel().round().astype(np.int64) for name, one in sums.items()},
        }
    ).filter(pl.col("origins") > 0)
