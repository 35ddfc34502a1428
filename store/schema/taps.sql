-- The taps counted lately, by which a second copy is known. A row is a run of taps that are alike
-- but for their seconds and ids, which is far cheaper to write than a row for each. There is no
-- index: ids are searched in memory, and all else by hour, in which order the rows mostly come.
CREATE TABLE tap_runs (
    hour INTEGER NOT NULL,       -- Of UTC, since 1970.
    seconds SMALLINT[] NOT NULL, -- Within the hour.
    ids UBIGINT[],               -- Hashes of each tap's id, second and action.
    stop VARCHAR,
    route VARCHAR,
    mode VARCHAR,
    entries SMALLINT NOT NULL,   -- Of each tap.
    exits SMALLINT NOT NULL,
    anonymous BOOLEAN NOT NULL,  -- Whether they came without an id.
    load INTEGER NOT NULL,
    file INTEGER NOT NULL,       -- 0 for a live source.
    arrived DATE NOT NULL,
    category VARCHAR
);

-- Taps that do not count now, but would if some load were removed: repeats, and the displaced.
CREATE TABLE spare_taps (
    second BIGINT NOT NULL,  -- Since 1970.
    stop VARCHAR,
    route VARCHAR,
    mode VARCHAR,
    entries SMALLINT NOT NULL,
    exits SMALLINT NOT NULL,
    id UBIGINT,
    anonymous BOOLEAN NOT NULL,
    load INTEGER NOT NULL,
    file INTEGER NOT NULL,
    arrived DATE NOT NULL,
    displaced_by INTEGER,
    category VARCHAR
);

-- The days on which a load has taps that stand in the counts but not in `taps`.
CREATE TABLE untraced_days (
    day DATE NOT NULL,
    load INTEGER NOT NULL,
    until TIMESTAMPTZ NOT NULL,  -- None of those taps is as late as this.
    forgotten BOOLEAN NOT NULL,  -- If not, they are format 1's.
    ids_since DATE               -- When the first of their `bare_ids` arrived.
);

-- Format 1's hashes, of the id alone. They roll off, and no more are added.
CREATE TABLE bare_ids (
    hash UBIGINT NOT NULL,
    arrived DATE NOT NULL
);
