"""Validations from Kafka, each counted once."""
