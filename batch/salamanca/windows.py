"""Rolling windows: each model's forecast of a day, combined by what earlier days showed."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date

import numpy as np
import polars as pl

from tapshift.arrays import Floats
from tapshift.batch.salamanca.combinations import COMBINATIONS, mean
from tapshift.batch.salamanca.state import State, StoredFloats

BEST_MODELS = 3
SCORES = pl.Schema(
    {
        "method": pl.String(),
        "kind": pl.String(),
        "mae": pl.Float64(),
        "mse": pl.Float64(),
        "days": pl.Int64(),
    }
)


class Window(State):
    """Forecasts from the start of `day`, made without sight of it."""

    day: date
    forecasts: dict[str, StoredFloats]  # By model and by combination.
    weights: dict[str, dict[str, float]]  # By combination, then by model.
    chosen: str  # The combination that had done best before this day.
    actual: StoredFloats  # Empty until the day is over.

    @property
    def forecast(self) -> Floats:
        return self.forecasts[self.chosen]


def combine(
    day: date, forecasts: Mapping[str, Floats], actual: Floats, past: Sequence[Window]
) -> Window:
    """Combine the best three models of the `past` windows. With no past, average them all."""
    best = _ranked(forecasts, past)[:BEST_MODELS] if past else list(forecasts)
    errors = np.column_stack([_errors(name, past) for name in best])
    weights = {name: (weigh if past else mean)(errors) for name, weigh in COMBINATIONS.items()}
    stacked = np.column_stack([forecasts[name] for name in best])
    return Window(
        day=day,
        forecasts={**forecasts, **{name: stacked @ shares for name, shares in weights.items()}},
        weights={name: dict(zip(best, shares, strict=True)) for name, shares in weights.items()},
        chosen=_ranked(COMBINATIONS, past)[0],
        actual=actual,
    )


def scores(windows: Sequence[Window]) -> pl.DataFrame:
    """The MAE and MSE of each model and combination, over the windows that it took part in."""
    rows = []
    for name in dict.fromkeys(name for window in windows for name in window.forecasts):
        entered = [window for window in windows if name in window.forecasts]
        errors = _errors(name, entered)
        kind = "combination" if name in COMBINATIONS else "model"
        rows.append((name, kind, np.abs(errors).mean(), np.square(errors).mean(), len(entered)))
    return pl.DataFrame(rows, SCORES, orient="row")


def _errors(name: str, windows: Sequence[Window]) -> Floats:
    return np.ravel([window.forecasts[name] - window.actual for window in windows])


def _ranked(names: Iterable[str], past: Sequence[Window]) -> list[str]:
    return sorted(names, key=lambda name: np.abs(_errors(name, past)).sum())
