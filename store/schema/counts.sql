-- In each table of counts, `day` is the service day and `time` is the interval's start. A key may
-- stand in several rows, because adding is much cheaper than updating; readers sum them.
-- A null stop marks unlocated taps. `minutes` is the shortest interval at which the row's riders
-- are stored, and `tapped` tells sums of taps from counts that a file gave. `load` is the
-- entry in `loads` that the riders came from.

-- Five-minute sums of taps, and files' own intervals under an hour. These roll off.
CREATE TABLE fine_counts (
    day DATE NOT NULL,
    time TIMESTAMPTZ NOT NULL,
    stop VARCHAR,
    route VARCHAR,
    mode VARCHAR,
    entries BIGINT NOT NULL,
    exits BIGINT NOT NULL,
    minutes SMALLINT NOT NULL DEFAULT 5,
    tapped BOOLEAN NOT NULL DEFAULT false,
    load INTEGER NOT NULL,
    category VARCHAR
);

-- Counts that arrived as hourly, and the sums of `fine_counts`.
CREATE TABLE hourly_counts (
    day DATE NOT NULL,
    time TIMESTAMPTZ NOT NULL,
    stop VARCHAR,
    route VARCHAR,
    mode VARCHAR,
    entries BIGINT NOT NULL,
    exits BIGINT NOT NULL,
    minutes SMALLINT NOT NULL DEFAULT 60,
    tapped BOOLEAN NOT NULL DEFAULT false,
    load INTEGER NOT NULL,
    category VARCHAR
);

-- Only counts that arrived as daily.
CREATE TABLE daily_counts (
    day DATE NOT NULL,
    time TIMESTAMPTZ NOT NULL,
    stop VARCHAR,
    route VARCHAR,
    mode VARCHAR,
    entries BIGINT NOT NULL,
    exits BIGINT NOT NULL,
    minutes SMALLINT NOT NULL DEFAULT 1440,
    tapped BOOLEAN NOT NULL DEFAULT false,
    load INTEGER NOT NULL,
    category VARCHAR
);

-- Intervals for which a file gave a marker or an unreadable count. True is unknown.
CREATE TABLE unknown_counts (
    day DATE NOT NULL,
    time TIMESTAMPTZ NOT NULL,
    stop VARCHAR,
    route VARCHAR,
    mode VARCHAR,
    entries BOOLEAN NOT NULL,
    exits BOOLEAN NOT NULL,
    minutes SMALLINT NOT NULL,
    load INTEGER NOT NULL,
    category VARCHAR
);

-- A row for each service day that has counts.
CREATE TABLE days (
    day DATE PRIMARY KEY,
    minutes INTEGER NOT NULL,  -- The shortest interval at which all of the day is known.
    riders BIGINT NOT NULL,    -- Entries and exits.
    oldest TIMESTAMPTZ NOT NULL,  -- The start of its first interval with counts.
    newest TIMESTAMPTZ NOT NULL,  -- The start of its last interval with counts.
    revision BIGINT NOT NULL,  -- Above all earlier revisions of any day, whenever this one changes.
    given_until TIMESTAMPTZ,   -- No count from a file runs past this.
    appends INTEGER NOT NULL DEFAULT 1  -- Writes since its rows were last merged.
);

-- Every stop, route, mode and category that has been counted, so that their number can be limited.
CREATE TABLE places (
    kind VARCHAR NOT NULL,
    place VARCHAR NOT NULL
);
