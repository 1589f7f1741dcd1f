class SetupError(Exception):
    """Something that only the operator can mend. Its text is one line: the cause, then the fix."""
