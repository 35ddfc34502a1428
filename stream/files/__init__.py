"""Files of taps, of interval counts and of stops."""
