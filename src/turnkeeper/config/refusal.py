"""The errors with which a setting, or an answer in the set-up, is turned down."""

from turnkeeper.core.errors import SetupError


class Refused(SetupError):
    """An answer cannot be used. `field` names the answer that is to blame, if one is."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class WrongValue(SetupError):
    """A setting's value is not of its type. `path` is the setting's field, and then the keys within it."""

    def __init__(self, path: tuple[str, ...], cause: str, fix: str) -> None:
        super().__init__(f"{'__'.join(path).upper()} is wrong: {cause}. {fix}")
        self.path = path
        self.cause = cause
