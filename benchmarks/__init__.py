"""Measurements. Run each from the root as `python -m benchmarks.NAME`; docs/benchmarks.md has the method."""
