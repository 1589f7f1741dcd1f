"""The settings of each chat platform."""
