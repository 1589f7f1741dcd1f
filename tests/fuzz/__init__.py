"""Fuzzing of the parsers that we wrote. `make fuzz` runs it, and docs/contributing/testing.md describes it."""
