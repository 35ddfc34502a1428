"""Tapshift says when and where a transit network's demand breaks from normal."""
