CREATE SEQUENCE outbox_positions;

-- A row for each message and target. Targets stand by name: their addresses are secrets.
CREATE TABLE outbox (
    position BIGINT NOT NULL DEFAULT nextval('outbox_positions'),  -- The order of sending.
    target VARCHAR NOT NULL,
    message VARCHAR NOT NULL,  -- Its id, the same on every attempt.
    incident VARCHAR NOT NULL,
    change VARCHAR NOT NULL,
    document VARCHAR,  -- The incident as it then stood, as JSON; kept until the message is done.
    state VARCHAR NOT NULL,  -- held, pending, delivered or dropped.
    queued_at TIMESTAMPTZ NOT NULL,
    due_at TIMESTAMPTZ NOT NULL,
    finished_at TIMESTAMPTZ,
    attempts INTEGER NOT NULL DEFAULT 0,
    refusals INTEGER NOT NULL DEFAULT 0,  -- The last attempts in a row that the target refused.
    error VARCHAR
);

-- Running totals, which outlive the messages.
CREATE TABLE delivery_totals (
    target VARCHAR NOT NULL,
    outcome VARCHAR NOT NULL,  -- delivered, failed or dropped.
    total BIGINT NOT NULL,
    PRIMARY KEY (target, outcome)
);
