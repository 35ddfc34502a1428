-- In each table of counts, `day` is the service day and `time` is the interval's start. A key may
-- stand in several rows, because adding is much cheaper than updating; readers sum them.
-- A null stop marks unlocated taps.

-- Five-minute sums of taps, and files' own intervals under an hour. These roll off.
CREATE TABLE fine_counts (
    day DATE NOT NULL,
    time TIMESTAMPTZ NOT NULL,
    stop VARCHAR,
    route VARCHAR,
    mode VARCHAR,
    entries BIGINT NOT NULL,
    exits BIGINT NOT NULL
);

CREATE TABLE hourly_counts (
    day DATE NOT NULL,
    time TIMESTAMPTZ NOT NULL,
    stop VARCHAR,
    route VARCHAR,
    mode VARCHAR,
    entries BIGINT NOT NULL,
    exits BIGINT NOT NULL
);

-- Only counts that arrived as daily.
CREATE TABLE daily_counts (
    day DATE NOT NULL,
    time TIMESTAMPTZ NOT NULL,
    stop VARCHAR,
    route VARCHAR,
    mode VARCHAR,
    entries BIGINT NOT NULL,
    exits BIGINT NOT NULL
);

-- A row for each service day that has counts.
CREATE TABLE days (
    day DATE PRIMARY KEY,
    minutes INTEGER NOT NULL,  -- The shortest interval at which all of the day is known.
    riders BIGINT NOT NULL,    -- Entries and exits.
    newest TIMESTAMPTZ NOT NULL,  -- The start of its last interval with counts.
    revision BIGINT NOT NULL   -- Above all earlier revisions of any day, whenever this one changes.
);
