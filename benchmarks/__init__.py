"""Measurements of speed and accuracy. docs/benchmarks.md has the method and the current figures."""
