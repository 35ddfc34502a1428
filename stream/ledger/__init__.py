"""Changing what is stored: replacing, and unloading."""
