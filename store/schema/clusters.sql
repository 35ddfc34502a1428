-- What the cluster job last made, as JSON: its fitted state, and its network-wide backtest.
CREATE TABLE cluster_results (
    name VARCHAR NOT NULL,
    document VARCHAR NOT NULL
);
