CREATE TABLE watch_states (
    watch VARCHAR PRIMARY KEY,
    state VARCHAR NOT NULL  -- How far it has got, and the moves it has told of, as JSON.
);

-- A row for each window searched. In these tables `day` is the window's last day.
CREATE TABLE watch_windows (
    watch VARCHAR NOT NULL,
    day DATE NOT NULL,
    fingerprint VARCHAR NOT NULL,  -- Of everything that the result depends on.
    baseline_days DATE[] NOT NULL,
    current_days DATE[] NOT NULL,
    notes VARCHAR[] NOT NULL
);

CREATE TABLE watch_movers (
    watch VARCHAR NOT NULL,
    day DATE NOT NULL,
    position INTEGER NOT NULL,
    stop VARCHAR NOT NULL,
    direction VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    swaps BIGINT NOT NULL,
    p_value DOUBLE NOT NULL,
    baseline_riders DOUBLE NOT NULL,
    current_riders DOUBLE NOT NULL,
    relative_change DOUBLE NOT NULL,
    sentence VARCHAR NOT NULL
);

CREATE TABLE watch_patterns (
    watch VARCHAR NOT NULL,
    day DATE NOT NULL,
    position INTEGER NOT NULL,
    period VARCHAR NOT NULL,
    "order" VARCHAR[] NOT NULL,
    baseline_support BIGINT NOT NULL,
    current_support BIGINT NOT NULL,
    lift DOUBLE NOT NULL,
    balanced_lift DOUBLE NOT NULL,
    p_value DOUBLE NOT NULL,
    mover VARCHAR NOT NULL,
    sentence VARCHAR NOT NULL
);
