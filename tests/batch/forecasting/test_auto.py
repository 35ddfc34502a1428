from datetime import date, datetime, timedelta
from itertools import pairwise

import numpy as np
import pytest

from benchmarks.forecast import TRIALS
from tapshift.batch.forecasting import auto, direct
from tapshift.batch.forecasting.auto import auto_forecast
from tapshift.batch.forecasting.direct import direct_forecast
from tapshift.batch.forecasting.frames import forecast
from tapshift.batch.forecasting.paper import Modelling, paper_forecast
from tapshift.errors import LimitError
from tapshift.settings.clusters import ClusterSettings
from tests.support.needs import real_data
from tests.support.ridership import LISBON, as_rows, at, error, sampled, true_means

MEANS = true_means(29)
COUNTS = sampled(MEANS)
START, END = at(28, 3), at(29, 3)


class NeverFits(Modelling):
    def fit(self, history, previous=None):
        raise AssertionError("the six models were fitted")


def test_no_model_is_fitted_for_maps_that_promise_nothing():
    served = auto_forecast(COUNTS, START, END, modelling=NeverFits())
    assert served.frame().equals(direct_forecast(COUNTS, START, END).frame())


@pytest.mark.parametrize("sample", [300, 6])
def test_each_stop_takes_the_mapped_forecast_only_if_its_record_is_better(monkeypatch, sample):
    def mapped(fit, intervals, stops):
        """Exact at the first stop, and twice too high at the others."""
        rows = COUNTS.intervals["time"].search_sorted(intervals["time"])
        counts = COUNTS.values[rows][:, [COUNTS.stops.index(stop) for stop in stops]]
        return counts * np.where(np.array(stops) == "s000", 1, 2)

    monkeypatch.setattr(auto, "mapped_forecast", mapped)
    monkeypatch.setattr(direct, "_SAMPLE_STOPS", sample)
    served = auto_forecast(COUNTS, START, END, fit=object())
    assert served.methods == ("mapped", *["direct"] * 11)
    assert np.array_equal(served.median[:, 0], COUNTS.values[-24:, 0])
    assert (served.lower <= served.median).all() and (served.median <= served.upper).all()


def test_the_papers_forecast_is_labelled_and_lies_in_its_interval_and_auto_beats_it():
    modelling = Modelling(ClusterSettings(cluster_count=1, training_days=7))
    truth, fit = COUNTS.values[-24:], modelling.fit(COUNTS.between(None, START))
    paper = paper_forecast(COUNTS, START, END, fit=fit, modelling=modelling)
    assert set(paper.methods) == {"representative", "mapped"}
    assert (paper.lower <= paper.median).all() and (paper.median <= paper.upper).all()
    assert ((paper.lower <= truth) & (truth <= paper.upper))[truth > 20].mean() > 0.85
    served = auto_forecast(COUNTS, START, END, fit=fit, modelling=NeverFits())
    assert error(served.median, truth) < error(paper.median, truth)


def test_the_papers_method_falls_back_on_the_first_day():
    methods = paper_forecast(COUNTS, at(1, 3), at(2, 3)).methods
    assert set(methods) == {"direct (too little data)"}


def test_frames_go_in_and_come_out_in_local_time():
    rows = forecast(as_rows(COUNTS), LISBON, start=datetime(2025, 1, 15, 8, 30), hours=2)
    assert rows.columns == ["time", "stop", "forecast", "lower", "upper", "mean", "method"]
    assert rows["time"].unique().sort().to_list() == [at(9, 8), at(9, 9)]
    days = forecast(as_rows(COUNTS.between(None, at(9, 3))), LISBON, hours=48, every="day")
    assert days["time"].dt.date().unique().sort().to_list() == [
        date(2025, 1, 15),
        date(2025, 1, 16),
    ]
    with pytest.raises(LimitError):
        forecast(as_rows(COUNTS), LISBON, hours=169)


@pytest.mark.parametrize("trial", TRIALS, ids=lambda trial: trial.city.name)
def test_real_cities_beat_the_median_of_four_weeks(trial):
    real_data(trial.city.name)
    days = [trial.midnight(trial.first_test_day + timedelta(days=day)) for day in range(8)]
    medians = [
        direct_forecast(trial.grid, start, end, boost=False).median for start, end in pairwise(days)
    ]
    assert trial.error(np.concatenate(medians)) < 0.97 * trial.error(trial.median_of_weeks(4))
