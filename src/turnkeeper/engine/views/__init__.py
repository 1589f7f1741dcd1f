"""Describes conversations to those who look on. Nothing here changes a row."""
