"""The error by which every part of the running gateway refuses."""


class Conflict(Exception):
    """Things are not in a state that allows what was asked. The text says why, in words for a person."""
