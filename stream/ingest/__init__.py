"""The one way in for every source: normalise the records, then fold them into the store."""
