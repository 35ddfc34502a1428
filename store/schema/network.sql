-- Single facts and the small state that jobs keep between runs, as JSON.
CREATE TABLE facts (
    name VARCHAR PRIMARY KEY,
    value VARCHAR NOT NULL
);

-- Stops as files described them.
CREATE TABLE described_stops (
    stop VARCHAR NOT NULL,
    name VARCHAR,
    lat DOUBLE,
    lon DOUBLE,
    lines VARCHAR[],
    zone VARCHAR,
    mode VARCHAR,
    station VARCHAR,
    code VARCHAR,
    attributes STRUCT(attribute VARCHAR, value VARCHAR)[]  -- The further columns.
);

-- Ids that a user has said are the same stop as another.
CREATE TABLE stop_merges (
    old VARCHAR NOT NULL,
    new VARCHAR NOT NULL
);

-- This table and the next are worked out from the two above: see `tapshift.directory`.
CREATE TABLE stop_attributes (
    stop VARCHAR NOT NULL,  -- Never one that has a station.
    attribute VARCHAR NOT NULL,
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
    station VARCHAR  -- Set on a platform, a code or a merged id: the stop that it counts for.
);
