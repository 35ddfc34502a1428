"""The folder of Parquet files that other tools read."""
