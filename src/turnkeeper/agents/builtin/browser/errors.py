"""The error that the browser raises."""


class BrowserError(Exception):
    """The browser cannot do what was asked. The text says why."""
