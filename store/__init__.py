"""The DuckDB database: its schema, its migrations and every statement run on it."""
