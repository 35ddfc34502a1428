"""Fitted state that is written as plain JSON, arrays and frames included."""

from typing import Annotated, Any

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

from tapshift.arrays import Floats

StoredFloats = Annotated[
    Floats,
    PlainValidator(lambda values: np.asarray(values, dtype=np.float64)),
    PlainSerializer(lambda values: values.tolist()),
]


class State(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


def stored_frame(schema: pl.Schema) -> PlainValidator:
    """Read a frame back from the columns that `AS_COLUMNS` wrote."""

    def read(columns: Any) -> pl.DataFrame:
        return columns if isinstance(columns, pl.DataFrame) else pl.DataFrame(columns, schema)

    return PlainValidator(read)


AS_COLUMNS = PlainSerializer(lambda frame: frame.to_dict(as_series=False))
