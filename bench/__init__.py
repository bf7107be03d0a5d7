"""Rankle's benchmarks. Run them with `make bench`; docs/benchmarks.md explains the method."""
