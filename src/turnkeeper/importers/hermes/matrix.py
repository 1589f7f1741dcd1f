"""Reads Hermes's Matrix bot."""

from turnkeeper.importers import matrix
from turnkeeper.importers.draft import Draft
from turnkeeper.importers.hermes.source import Source
from turnkeeper.importers.people import People, plan_users


def plan(source: Source, people: People, draft: Draft) -> None:
    plan_users("matrix", people, draft, draft.report)
    source.option("matrix", "access_token")  # it is left behind for a reason of its own
    homeserver, user, password, recovery_key = (
        str(source.option("matrix", name) or "") for name in ("homeserver", "user_id", "password", "recovery_key")
    )
    if source.option("matrix", "allowed_rooms"):
        matrix.close_rooms(draft)
    matrix.plan_login(matrix.MatrixLogin(homeserver, user, password, recovery_key), draft)
