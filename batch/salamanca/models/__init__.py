"""The six models of a representative. Each is a module with the functions of `Model`."""

import pkgutil
from typing import Any, Protocol

from tapshift.arrays import Floats
from tapshift.batch.salamanca.series import Series

Parameters = dict[str, Any]

# Named as text, because their libraries take seconds to import.
MODELS = {
    "arima": f"{__name__}.arima",
    "holt-winters": f"{__name__}.holt_winters",
    "knn": f"{__name__}.neighbours",
    "arnn": f"{__name__}.neural_network",
    "svr": f"{__name__}.support_vectors",
    "tbats": f"{__name__}.tbats",
}


class Model(Protocol):
    def search(self, series: Series) -> Parameters:
        """The costly step: choose a form and starting values, as plain JSON."""

    def forecast(self, series: Series, parameters: Parameters, steps: int) -> Floats:
        """Refit from what a search found, perhaps on earlier days, and forecast the next steps."""


def load_model(name: str) -> Model:
    model: Model = pkgutil.resolve_name(MODELS[name])
    return model
