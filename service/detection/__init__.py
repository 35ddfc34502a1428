"""What the live detector needs from the store and the forecast, and the words for what it finds."""
