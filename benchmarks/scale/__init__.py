"""The whole product at three sizes: `python -m benchmarks.scale`."""
