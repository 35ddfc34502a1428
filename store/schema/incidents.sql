CREATE TABLE incidents (
    id VARCHAR PRIMARY KEY,
    opened_at TIMESTAMPTZ NOT NULL,
    resolved_at TIMESTAMPTZ,
    document VARCHAR NOT NULL  -- The whole incident, as JSON.
);

CREATE TABLE incident_events (
    incident VARCHAR NOT NULL,
    time TIMESTAMPTZ NOT NULL,
    change VARCHAR NOT NULL,
    summary VARCHAR NOT NULL
);
