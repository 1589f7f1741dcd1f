"""Carries another gateway's Matrix bot over, as a new device of the same account."""

from dataclasses import dataclass, field

from turnkeeper.importers.draft import Draft


@dataclass(frozen=True)
class MatrixLogin:
    """The access token is not part of it. That belongs to a device, whose encryption keys stay where they are."""

    homeserver: str
    user: str
    password: str = field(repr=False)
    recovery_key: str = field(default="", repr=False)


def plan_login(login: MatrixLogin, draft: Draft) -> None:
    if draft.has("matrix_homeserver", "matrix_user", "matrix_access_token"):
        here = tuple(getattr(draft.settings, name) for name in ("matrix_homeserver", "matrix_user"))
        if here != (login.homeserver.rstrip("/"), login.user):
            draft.report.leave("The matrix bot", "another is set up here, which stays")
    elif not (login.user and login.password):
        why = "its token belongs to a device whose keys stay there; log it in by its password with `turnkeeper setup`"
        draft.report.leave("The matrix bot", why)
    elif draft.add("matrix_homeserver", login.homeserver):
        draft.add("matrix_user", login.user)
        draft.add("matrix_password", login.password)
        draft.add("matrix_recovery_key", login.recovery_key)


def close_rooms(draft: Draft) -> None:
    """Keeps the bot to private chats, in place of rules on rooms that are not carried over."""
    draft.add_group_users("matrix", [])
    draft.report.leave("The rooms on matrix", "the bot answers in none until you give each its `users`")
