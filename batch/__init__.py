"""Analytics as functions from frames to frames. Nothing here opens the database."""
