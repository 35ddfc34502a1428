"""Chronos-2's medians from several origins. `benchmarks.horizons` runs this among the peers.

Usage: chronos_peer.py TASK.npz RESULT.npz

TASK holds `counts` by interval and place, `origins` (rows), `steps`, `context`, and `known`
covariates by name, interval and place. Imports and the loading of weights are not timed.
"""

import sys
import time

import numpy as np
import torch
from chronos import Chronos2Pipeline


def series(task, origin, place):
    past = slice(max(origin - int(task["context"]), 0), origin)
    ahead = slice(origin, origin + int(task["steps"]))
    one = {"target": task["counts"][past, place]}
    if len(known := task["known"][..., place]):
        one["past_covariates"] = {str(name): row[past] for name, row in enumerate(known)}
        one["future_covariates"] = {str(name): row[ahead] for name, row in enumerate(known)}
    return one


def main(task_file, result_file):
    torch.set_num_threads(1)
    pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    task, forecasts, began = dict(np.load(task_file)), [], time.process_time()
    for origin in task["origins"].tolist():
        quantiles, _ = pipeline.predict_quantiles(
            [series(task, origin, place) for place in range(task["counts"].shape[1])],
            prediction_length=int(task["steps"]),
            quantile_levels=[0.5],
            batch_size=32,
        )
        forecasts.append(torch.cat(quantiles)[:, :, 0].numpy().T)
    np.savez(result_file, forecasts=np.maximum(forecasts, 0), seconds=time.process_time() - began)


if __name__ == "__main__":
    main(*sys.argv[1:])
