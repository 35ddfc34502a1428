"""Forecasts of every stop's riders, with intervals."""
