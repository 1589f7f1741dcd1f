"""The error with which a step of the set-up turns an answer down."""

from turnkeeper.core.errors import SetupError


class Refused(SetupError):
    """An answer cannot be used. `field` names the answer that is to blame, if one is."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field
