-- Hashes of the ids counted lately. There is no index: the intake searches a copy in memory.
CREATE TABLE seen_ids (
    hash UBIGINT NOT NULL,
    arrived DATE NOT NULL
);

-- What became of each source's records. Readers sum the rows; a retry adds negative ones.
CREATE TABLE tallies (
    source VARCHAR NOT NULL,
    arrived TIMESTAMPTZ NOT NULL,
    outcome VARCHAR NOT NULL,  -- counted, repeated, ignored, or the reason for rejecting.
    records BIGINT NOT NULL,
    unlocated BIGINT NOT NULL,
    newest TIMESTAMPTZ
);

-- Where each rejected record is, and nothing of what it holds.
CREATE TABLE rejects (
    source VARCHAR NOT NULL,
    file VARCHAR,
    "partition" INTEGER,
    "offset" BIGINT NOT NULL,
    reason VARCHAR NOT NULL,
    arrived TIMESTAMPTZ NOT NULL
);

-- A histogram of how long after their own time live taps arrive.
CREATE TABLE lateness (
    arrived TIMESTAMPTZ NOT NULL,
    mode VARCHAR,
    seconds INTEGER NOT NULL,
    taps BIGINT NOT NULL
);

-- The files of taps that have been loaded, known by their content.
CREATE TABLE loaded_files (
    digest VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    reading VARCHAR NOT NULL,  -- The columns and actions that it was read with.
    records BIGINT NOT NULL,
    all_ids BOOLEAN NOT NULL,  -- Whether every counted tap had an id.
    loaded DATE NOT NULL
);
