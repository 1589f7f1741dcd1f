"""Checks the hooks and the chat called "me" for `turnkeeper doctor`. It sends nothing and stores nothing."""

from turnkeeper.app import pushing, storage
from turnkeeper.config.settings import Settings
from turnkeeper.core.channel import Role
from turnkeeper.core.errors import SetupError
from turnkeeper.core.push import ME, TEMPLATE_FIELD, Push, PushRefused
from turnkeeper.engine.gateway import OperatorGateway


def my_chat(settings: Settings) -> str:
    return f'"me" is {_rehearse(settings, Push(ME, ("",), "A test"), "TURNKEEPER_MY_CHAT")[0]}.'


def hook(settings: Settings, name: str) -> tuple[str, list[str]]:
    """Returns what the hook does, and any warnings. Raises `SetupError` if it would refuse every delivery."""
    table = settings.turnkeeper_hooks[name]
    push = Push(table.chat, ("",), "A test", run=bool(table.prompt), person=table.person, hook=name)
    chat, role = _rehearse(settings, push, f"[hooks.{name}]")
    rights = "an admin's" if role is Role.ADMIN else "a guest's"
    does = f"runs its prompt with {rights} rights, and answers in" if role else "sends its template to"
    warnings = []
    if field := TEMPLATE_FIELD.search(table.prompt):
        warnings.append(f"Its prompt has {field[0]}, but only a template's fields are filled in. Name it in words.")
    if any(other != name and one.secret == table.secret for other, one in settings.turnkeeper_hooks.items()):
        warnings.append("Another hook has the same secret, so a delivery to one works on both. Give each its own.")
    if table.secret == settings.turnkeeper_token:
        warnings.append("Its secret is TURNKEEPER_TOKEN, which makes its sender an admin. Give it one of its own.")
    return f"POST /v1/hooks/{name} {does} {chat}.", warnings


def _rehearse(settings: Settings, push: Push, setting: str) -> tuple[str, Role | None]:
    with storage.open_store() as store:
        try:
            return OperatorGateway(store).rehearse(push, pushing.options(settings), pushing.channels(settings))
        except PushRefused as refusal:
            raise SetupError(f"{setting}: {refusal}") from None
