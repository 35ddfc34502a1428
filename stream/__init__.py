"""Validations on their way in, and the live detector that watches them."""
