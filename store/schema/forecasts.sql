-- Each served forecast, a service day to a row. Lists run over that day's intervals.
CREATE TABLE forecasts (
    origin DATE NOT NULL,  -- The first day forecast. Only earlier days were used.
    day DATE NOT NULL,
    stop VARCHAR,          -- Null for the whole network.
    method VARCHAR NOT NULL,
    forecast FLOAT[] NOT NULL,
    lower FLOAT[] NOT NULL,
    upper FLOAT[] NOT NULL,
    mean FLOAT[] NOT NULL
);

CREATE TABLE forecast_scores (
    day DATE NOT NULL,
    days_ahead INTEGER NOT NULL,
    revision BIGINT NOT NULL,  -- Of the day's counts, when they were scored.
    riders BIGINT NOT NULL,
    absolute_error BIGINT NOT NULL,
    judged BIGINT NOT NULL,    -- Intervals with enough riders expected to test the band on.
    covered BIGINT NOT NULL
);
