"""Reads OpenClaw's Matrix bot."""

from turnkeeper.importers import matrix
from turnkeeper.importers.draft import Draft
from turnkeeper.importers.openclaw.bots import DEFAULT, Bot


def plan(bot: Bot, draft: Draft) -> None:
    source = bot.settings.source

    def read(key: str, variable: str) -> str:
        return source.secret(bot.settings.get(key)) or (source.env(variable) if bot.account == DEFAULT else "")

    bot.settings.get("accessToken")  # it is left behind for a reason of its own
    matrix.close_rooms(draft)
    try:
        login = matrix.MatrixLogin(
            read("homeserver", "MATRIX_HOMESERVER"),
            read("userId", "MATRIX_USER_ID"),
            read("password", "MATRIX_PASSWORD"),
        )
    except ValueError as error:
        draft.report.leave("The matrix bot", str(error))
    else:
        matrix.plan_login(login, draft)
