"""Keeps copies of the files that a turn changes, for `/undo` and `/diff`."""
