"""/model and /think, which choose the model and how long it thinks."""

import re
from collections.abc import Sequence
from dataclasses import replace

from turnkeeper.core import limits
from turnkeeper.core.agent import Effort
from turnkeeper.core.channel import Button
from turnkeeper.core.commands import Right
from turnkeeper.core.rows import Message
from turnkeeper.core.states import Phase
from turnkeeper.core.text import count, one_line
from turnkeeper.core.turn_agent import Builtin
from turnkeeper.engine.commands import acp_choices, dispatch
from turnkeeper.engine.commands.declaration import ChatCommand, Errand, Reply, SlowHandler
from turnkeeper.engine.conversation import acp_sessions
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import model_list

DEFAULT = "default"

# No model's name has a space in it, so neither form can be one.
_LISTING = re.compile(r"(?:page (?P<page>[1-9]\d{0,4})(?: |$))?(?:find (?P<word>\S{1,30}))?", re.IGNORECASE)


def _begin(chat: ConversationTx, message: Message, argument: str) -> bool:
    """Switches at once, so that the next message has the new model. Returns whether a provider is to be asked."""
    if chat.settings.uses_acp(message.role):
        _acp_model(chat, message, argument)
        return False
    if _LISTING.fullmatch(argument):
        return True
    try:
        dispatch.reply_to(chat, message, switch(chat, argument))
    except ValueError as objection:
        dispatch.reply_to(chat, message, str(objection))
        return False
    return argument != DEFAULT and chat.options.models_of is not None


def switch(chat: ConversationTx, name: str) -> str:
    """Gives the built-in agent that model here, and returns what to say. Raises `ValueError` if it cannot be used."""
    model = None if name == DEFAULT else _in_full(name, chat.settings.model)
    if model and (objection := chat.options.objection(model)):
        raise ValueError(objection)
    chat.conversation.model = model
    chosen = chat.settings.builtin
    turn = chat.rows.turn
    if turn and turn.phase is Phase.BACKING_OFF:  # there is no reason to sit out the old model's outage
        turn.agent = chosen
        chat.conversation.retry = replace(chat.conversation.retry, at=chat.now)
    when = "the next answer" if turn and turn.agent != chosen else "now"
    return f"The model is {chosen.model} from {when} on."


def _in_full(name: str, current: str) -> str:
    """A bare name stays with the current provider."""
    return name if ":" in name else f"{current.partition(':')[0]}:{name}"


async def _ask_providers(errand: Errand) -> str | Reply:
    """Lists the models, or doubts the one that was just chosen."""
    options, own = await errand.lease.transact(lambda chat: (chat.options, model_list.configured(chat.settings)))
    current = own[0] if own else ""
    if wanted := _LISTING.fullmatch(errand.argument):
        models = await model_list.available(options, own)
        fallbacks = f" Fallbacks: {', '.join(options.fallbacks)}." if options.fallbacks else ""
        heading = f"The model is {current}.{fallbacks}" if current else "No model is set."
        return _page(heading, models, current, int(wanted["page"] or 1), wanted["word"] or "")
    if not isinstance(errand.agent, Builtin) or _in_full(errand.argument, current) != current:
        return ""  # something else has been chosen since
    doubt = await model_list.doubt(options, current)
    if doubt is None:
        return ""
    back = Button("Back to the default", f"/model {DEFAULT}")
    return Reply(f"{doubt.text} It stays chosen unless you pick another.", (*_buttons(doubt.nearest, current), back))


def _page(heading: str, models: model_list.Models, current: str, number: int, word: str) -> Reply:
    """Returns one page of the models whose names have that word."""
    found = [model for model in (*models.configured, *models.listed) if word.lower() in model.lower()]
    size = limits.MODEL_BUTTONS
    first = min(number - 1, max(len(found) - 1, 0) // size) * size
    buttons = _buttons(found[first : first + size], current)
    lines = [heading, *models.faults]
    if word and not found:
        lines.append(f'No model has "{word}" in its name.')
    if len(found) > size:
        shown = f"{first + 1} to {first + len(buttons)} of {count(len(found), 'model')}"
        lines.append(f"These are {shown}. /model find WORD narrows them down.")
    if len(found) > first + size:
        buttons.append(Button("More…", f"/model page {first // size + 2}" + (f" find {word}" if word else "")))
    lines.append("Switch with /model provider:name, and back with /model default.")
    return Reply("\n".join(lines), tuple(buttons))


def _buttons(models: Sequence[str], current: str) -> list[Button]:
    return [Button(one_line(f"✓ {one}" if one == current else one, 70), f"/model {one}") for one in models]


def _acp_model(chat: ConversationTx, message: Message, argument: str) -> None:
    """An ACP agent names its models itself, so nobody has to be asked."""
    if said := acp_choices.take(chat, "model", argument):
        dispatch.reply_to(chat, message, said)
        return
    link = acp_sessions.of_conversation(chat)
    offered = list(dict.fromkeys(link.choices.get("model", ())))[: limits.MODEL_BUTTONS]
    buttons = _buttons(offered, (link.current | link.chosen).get("model", ""))
    dispatch.reply_to(chat, message, acp_choices.describe(chat, "model"), buttons)


MODEL = ChatCommand(
    "model", "List the models, or switch to one", SlowHandler(_ask_providers, "models.txt", begin=_begin), Right.MODEL
)


def _think(chat: ConversationTx, message: Message, argument: str) -> str:
    if chat.settings.uses_acp(message.role):
        return acp_choices.choose(chat, message, "effort", argument)
    try:
        return set_effort(chat, argument.lower())
    except ValueError:
        return f"Thinking is {_effort(chat)}. Send /think with {', '.join(Effort)} or default."


def set_effort(chat: ConversationTx, word: str) -> str:
    """Sets how long the built-in agent's model thinks here, and returns what to say. Raises `ValueError`."""
    if word not in (*Effort, DEFAULT):
        raise ValueError(f"The effort must be {', '.join(Effort)} or default.")
    chat.conversation.effort = None if word == DEFAULT else Effort(word)
    lowest = " A model that always thinks will think as little as it can." if word == Effort.OFF else ""
    return f"Thinking is {_effort(chat)} from the next request on.{lowest}"


THINK = ChatCommand("think", "Show or set how long the model thinks", _think, right=Right.MODEL)


def _effort(chat: ConversationTx) -> str:
    return chat.conversation.effort or "left to the model"
