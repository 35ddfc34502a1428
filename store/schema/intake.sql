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
    arrived TIMESTAMPTZ NOT NULL,
    load INTEGER  -- Set for files.
);

-- A histogram of how long after their own time live taps arrive.
CREATE TABLE lateness (
    arrived TIMESTAMPTZ NOT NULL,
    mode VARCHAR,
    seconds INTEGER NOT NULL,
    taps BIGINT NOT NULL
);
