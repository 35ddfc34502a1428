"""One peer's day-ahead forecasts. `benchmarks.forecast` runs this in the peers' own environment.

Usage: forecast_peers.py PEER COUNTS.npy DAYS RESULT.npz

COUNTS holds hours by stops, from a midnight to a midnight. Each of its last DAYS days is
forecast from all the hours before it. Imports and the loading of weights are not timed.
"""

import sys
import time

import numpy as np
import pandas as pd

DAY, WEEK = 24, 168


def long_form(past):
    hours, stops = past.shape
    return pd.DataFrame(
        {
            "unique_id": np.repeat(np.arange(stops), hours),
            # Only the hour and the position in the week matter to these models.
            "ds": np.tile(pd.date_range("2024-01-01", periods=hours, freq="h"), stops),
            "y": past.T.ravel().astype(float),
        }
    )


def chronos():
    import torch
    from chronos import Chronos2Pipeline

    torch.set_num_threads(1)
    pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")

    def forecast(past):
        quantiles, _ = pipeline.predict_quantiles(
            list(past.T.copy()), prediction_length=DAY, quantile_levels=[0.5], batch_size=32
        )
        return torch.cat(quantiles)[:, :, 0].numpy().T

    return forecast


def mstl():
    from statsforecast.models import MSTL

    def forecast(past):
        model = MSTL(season_length=[DAY, WEEK])
        return np.column_stack([model.forecast(stop.astype(float), DAY)["mean"] for stop in past.T])

    return forecast


def lightgbm():
    from lightgbm import LGBMRegressor
    from mlforecast import MLForecast
    from mlforecast.target_transforms import LocalStandardScaler

    def forecast(past):
        model = MLForecast(
            {"riders": LGBMRegressor(objective="l1", n_estimators=200, n_jobs=1, verbose=-1)},
            freq="h",
            lags=[DAY, 2 * DAY, 3 * DAY, WEEK, 2 * WEEK],
            date_features=["hour", "dayofweek"],
            target_transforms=[LocalStandardScaler()],
        )
        ahead = model.fit(long_form(past)).predict(DAY)
        return ahead["riders"].to_numpy().reshape(-1, DAY).T

    return forecast


def main(peer, counts_file, days, result_file):
    forecast = {"chronos": chronos, "mstl": mstl, "lightgbm": lightgbm}[peer]()
    counts = np.load(counts_file)
    origins = range(len(counts) - int(days) * DAY, len(counts), DAY)
    began = time.process_time()
    forecasts = np.concatenate([forecast(counts[:origin]) for origin in origins])
    seconds = (time.process_time() - began) / len(origins)
    np.savez(result_file, forecasts=np.maximum(forecasts, 0), seconds=seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
