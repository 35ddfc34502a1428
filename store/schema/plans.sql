-- Closures and special days that users have announced.
CREATE TABLE plans (
    id VARCHAR PRIMARY KEY,
    document VARCHAR NOT NULL  -- The whole plan, as JSON.
);
