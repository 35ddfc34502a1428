"""Forecasts between the store and the methods: what they learn from, and how they are kept."""
