-- How far each Kafka partition has been counted. This, not the broker's copy, is the authority.
CREATE TABLE kafka_offsets (
    topic VARCHAR NOT NULL,
    partition INTEGER NOT NULL,
    topic_id VARCHAR,                -- Changes when the topic is recreated. Null before Kafka 2.8.
    next_offset BIGINT NOT NULL,
    end_offset BIGINT NOT NULL,      -- The log's end at `checked_at`.
    checked_at TIMESTAMPTZ NOT NULL,
    caught_up_at TIMESTAMPTZ,        -- All that the log held at this time has been counted.
    last_offset BIGINT,              -- Of the last message counted,
    last_epoch INTEGER,              -- with the epoch of the leader that wrote it.
    landmarks BIGINT[][],            -- Some messages counted lately: timestamp and checksum.
    latest_timestamp BIGINT,         -- The highest of any message counted.
    mirror VARCHAR,                  -- known or possible, while it may yet copy those messages.
    PRIMARY KEY (topic, partition)
);

-- Each time that a log did not go on from the stored offset.
CREATE TABLE kafka_gaps (
    topic VARCHAR NOT NULL,
    partition INTEGER NOT NULL,
    time TIMESTAMPTZ NOT NULL,
    cause VARCHAR NOT NULL,
    stored_offset BIGINT NOT NULL,
    resumed_at BIGINT NOT NULL,
    missed BIGINT NOT NULL           -- Offsets known to have gone unread.
);
