-- At most one row: the live detector's evidence and open episodes, as JSON.
CREATE TABLE detector (
    document VARCHAR NOT NULL
);
