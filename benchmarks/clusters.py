"""What the Salamanca pipeline costs, and its maps beside statsmodels' on the same window."""

import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
from statsmodels.api import OLS, add_constant
from statsmodels.tsa.stattools import coint
from statsmodels.tsa.vector_ar.vecm import coint_johansen, select_order

from benchmarks.cities import BOGOTA, MONTEVIDEO
from tapshift.batch.salamanca.fitted import Fit
from tapshift.batch.salamanca.models import MODELS, load_model
from tapshift.batch.salamanca.pipeline import fit
from tapshift.batch.salamanca.sums import MOST_LAGS
from tapshift.batch.salamanca.survey import Survey, advance, survey
from tapshift.grid import Grid

LAST_DAYS = {BOGOTA: date(2016, 3, 13), MONTEVIDEO: date(2020, 10, 31)}
WARM_DAYS = 7
LARGE_NETWORKS = (2_500, 25_000)


def timed(work: Callable, *arguments, **options):
    started = time.process_time()
    result = work(*arguments, **options)
    return result, time.process_time() - started


def up_to(history: Grid, last: date) -> Grid:
    first = history.calendar.start_of(last - timedelta(days=55))
    return history.between(first, history.calendar.end_of(last))


def warm_day(history: Grid, stored: str) -> str:
    return fit(history, previous=Fit.model_validate_json(stored)).model_dump_json()


def gap_to_statsmodels(surveyed: Survey, history: Grid) -> float:
    """The largest relative difference in any slope, trace or residual statistic."""
    window, gaps = surveyed.panel(history).window(), []
    for row in surveyed.maps.drop_nulls("rank").to_dicts():
        stop, leader = (window.counts_at(row[name]).ravel() for name in ("stop", "representative"))
        pair = np.column_stack([stop, leader])
        lags = 1 + int(np.argmin(select_order(pair, MOST_LAGS, "co").ics["bic"][1:]))
        theirs = {
            "slope": OLS(stop, add_constant(leader)).fit().params[1],
            "trace_0": coint_johansen(pair, 0, lags).lr1[0],
            "residual_statistic": coint(stop, leader, maxlag=MOST_LAGS, autolag="bic")[0],
        }
        gaps += [abs(row[name] / value - 1) for name, value in theirs.items()]
    return max(gaps)


def city_row(name: str, history: Grid, last: date) -> dict:
    days = [up_to(history, last - timedelta(days=back)) for back in range(WARM_DAYS, -1, -1)]
    first, first_seconds = timed(fit, days[0])
    stored, warm_seconds = first.model_dump_json(), []
    for day in days[1:]:
        stored, seconds = timed(warm_day, day, stored)
        warm_seconds.append(seconds)
    surveyed, maps_seconds = timed(advance, first.survey, first.survey.panel(days[1]))
    gap, peer_seconds = timed(gap_to_statsmodels, surveyed, days[1])
    return {
        "city": name,
        "clusters": len(first.records),
        "first fit": first_seconds,
        "warm day (median)": np.median(warm_seconds),
        "warm day (most)": max(warm_seconds),
        "maps": maps_seconds,
        "statsmodels' maps": peer_seconds,
        "largest gap": f"{gap:.0e}",
    }


def large_row(history: Grid, last: date, stops: int) -> dict:
    """Stops drawn from a real city's, each at a scale of its own, with Poisson noise."""
    random, history = np.random.default_rng(0), up_to(history, last)
    sources = random.integers(len(history.stops), size=stops)
    scales = random.uniform(0.05, 1, stops)
    values = np.array([random.poisson(row[sources] * scales) for row in history.values], np.float32)
    large = replace(history, stops=tuple(map(str, range(stops))), values=values)
    surveyed, first_seconds = timed(survey, up_to(large, last - timedelta(days=1)))
    _, next_seconds = timed(lambda: advance(surveyed, surveyed.panel(large)))
    return {"stops": stops, "clusters and maps": first_seconds, "next day's maps": next_seconds}


def main() -> None:
    warnings.simplefilter("ignore", FutureWarning)
    for name in MODELS:
        load_model(name)
    grids = {city: Grid.from_frame(city.counts(), city.calendar) for city in LAST_DAYS}
    cities = [city_row(city.name, grids[city], last) for city, last in LAST_DAYS.items()]
    large = [large_row(grids[BOGOTA], LAST_DAYS[BOGOTA], stops) for stops in LARGE_NETWORKS]
    print("CPU seconds, with the models' libraries already imported")
    with pl.Config(
        float_precision=2,
        tbl_cols=-1,
        tbl_width_chars=160,
        tbl_formatting="ASCII_MARKDOWN",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
    ):
        print(pl.DataFrame(cities), pl.DataFrame(large), sep="\n\n")


if __name__ == "__main__":
    main()
