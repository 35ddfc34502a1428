"""Tapshift from Python: every command as a method that returns a polars frame."""
