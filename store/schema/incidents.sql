CREATE TABLE incidents (
    id VARCHAR PRIMARY KEY,
    kind VARCHAR NOT NULL,
    severity VARCHAR NOT NULL,
    opened_at TIMESTAMPTZ NOT NULL,
    resolved_at TIMESTAMPTZ,
    acknowledged BOOLEAN NOT NULL,
    riders_affected DOUBLE NOT NULL,
    document VARCHAR NOT NULL  -- The whole incident, as JSON.
);

CREATE TABLE incident_events (
    incident VARCHAR NOT NULL,
    time TIMESTAMPTZ NOT NULL,
    change VARCHAR NOT NULL,
    summary VARCHAR NOT NULL
);

-- Those found afterwards in loaded history. They have all ended, and nothing is sent of them.
CREATE TABLE past_incidents (
    id VARCHAR NOT NULL,
    opened_at TIMESTAMPTZ NOT NULL,
    resolved_at TIMESTAMPTZ NOT NULL,
    verdict VARCHAR,
    document VARCHAR NOT NULL
);
