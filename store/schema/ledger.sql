-- Each `load` command, and each live source. A number is never used twice.
CREATE TABLE loads (
    load INTEGER NOT NULL,
    source VARCHAR NOT NULL,  -- file, http, kafka:TOPIC, or upgrade for all that format 1 held.
    began TIMESTAMPTZ NOT NULL,
    replacing BOOLEAN NOT NULL,
    matching VARCHAR          -- merge or add, if the user said how to take taps without ids.
);

-- The files of each load. Those of taps are known by their content.
CREATE TABLE loaded_files (
    load INTEGER NOT NULL,
    file INTEGER NOT NULL,     -- From 1 within the load.
    name VARCHAR NOT NULL,
    digest VARCHAR,
    reading VARCHAR NOT NULL,  -- The columns and actions that it was read with.
    records BIGINT NOT NULL,
    rejected BOOLEAN NOT NULL, -- Whether it had rows that a second reading might count.
    displaced BOOLEAN NOT NULL -- Whether a replacement has cleared some of its load.
);

-- Counts that a later load took the place of. Unloading that one brings them back.
CREATE TABLE displaced_counts (
    day DATE NOT NULL,
    time TIMESTAMPTZ NOT NULL,
    stop VARCHAR,
    route VARCHAR,
    mode VARCHAR,
    entries BIGINT NOT NULL,
    exits BIGINT NOT NULL,
    minutes SMALLINT NOT NULL,
    tapped BOOLEAN NOT NULL,
    load INTEGER NOT NULL,
    displaced_by INTEGER NOT NULL,
    arrived DATE NOT NULL, -- When it was displaced.
    category VARCHAR
);

-- The intervals that each load gave anew, on days from which something is displaced. Nothing
-- older may come back into them. A measure that the load did not give is null.
CREATE TABLE claims (
    day DATE NOT NULL,
    time TIMESTAMPTZ NOT NULL,
    stop VARCHAR,
    route VARCHAR,
    mode VARCHAR,
    entries BIGINT,
    exits BIGINT,
    minutes SMALLINT NOT NULL,
    load INTEGER NOT NULL,
    arrived DATE NOT NULL,
    category VARCHAR
);
