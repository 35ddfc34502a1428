"""A made-up city and its taps, for the demo, tests and benchmarks."""
