-- Single facts and the small state that jobs keep between runs, as JSON.
CREATE TABLE facts (
    name VARCHAR PRIMARY KEY,
    value VARCHAR NOT NULL
);

CREATE TABLE stops (
    stop VARCHAR NOT NULL,
    name VARCHAR,
    lat DOUBLE,
    lon DOUBLE,
    lines VARCHAR[],
    zone VARCHAR,
    mode VARCHAR,
    station VARCHAR  -- Set on a platform: the stop that its taps count for.
);
