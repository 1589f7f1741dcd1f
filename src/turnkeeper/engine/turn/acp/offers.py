"""What a hosted agent's step commits: its session, its prompt, its remarks, and each steer that it is offered."""

from typing import Any

from turnkeeper.core import limits
from turnkeeper.core.acp import Offer, Uptake
from turnkeeper.core.compose import compose
from turnkeeper.core.record import Response
from turnkeeper.core.rows import DeliveryKind, Message, MessageKind, Turn
from turnkeeper.core.states import Mode, Phase, State
from turnkeeper.core.text import count
from turnkeeper.engine.conversation import turns
from turnkeeper.engine.conversation.rendering import Rendered
from turnkeeper.engine.conversation.transaction import Chat
from turnkeeper.engine.turn import intake


def started(chat: Chat, _: Turn, changes: dict[str, Any], how: str) -> None:
    """Ends the step, so that whatever came during the start joins the first prompt."""
    chat.relink(changes)
    chat.log_turn("agent_ready", how)
    turns.end_step(chat)


def prompt(chat: Chat, turn: Turn) -> bool:
    step = turns.under_way(chat)
    intake.attend(chat)
    if turns.under_way(chat) != step:
        return False
    if _waiting(chat, Mode.STEER, Mode.INTERRUPT):
        turns.end_step(chat)
        return False
    link = chat.link
    again = link.was_sent(message.entry or 0 for message in chat.unanswered)
    chat.relink({"sent": chat.session.last_entry, "acted": link.acted and again})
    turn.phase = Phase.PROMPTING
    chat.session.outside = True  # we cannot see what it reads, and the built-in agent may go on from its words
    chat.log_turn("prompted", "again, marked as a possible repeat" if again else "")
    return True


def remark(chat: Chat, turn: Turn, words: Rendered, tool: str) -> None:
    """A tool call was seen. The text before it is final."""
    chat.relink({"acted": True})
    speak(chat, turn.model, words)
    if tool:
        chat.log_turn("tool", tool)


def answer_earlier(chat: Chat, turn: Turn, words: Rendered, later: int) -> None:
    """So that after a crash only the later ones are put to the agent again."""
    speak(chat, turn.model, words, DeliveryKind.ANSWER)
    entries = sorted({message.entry or 0 for message in chat.unanswered})[:-later]
    chat.move_all((message for message in chat.unanswered if message.entry in entries), State.ANSWERED)


def speak(chat: Chat, model: str, words: Rendered, kind: DeliveryKind = DeliveryKind.PROGRESS) -> None:
    if words.text:
        chat.append(Response(words.text, model=model))
    if not chat.firing:
        chat.deliver(words, kind)


def offer(chat: Chat, turn: Turn) -> Offer | None:
    steers = _waiting(chat, Mode.STEER)
    if not steers:
        return None
    chat.move_all(steers[0], State.OFFERED)
    fresh = not chat.link.acted and not chat.showing and turn.restarts < limits.RESTARTS
    return Offer(f"{chat.id}.{steers[0][0].number}", compose(steers[0]), fresh)


def first_refusal(chat: Chat, _: Turn) -> None:
    for message in _offered(chat):
        chat.log("offer_refused", "the agent's turn has not begun, or is ending", message.number, None)


def resolve(chat: Chat, turn: Turn, uptake: Uptake, refusals: int) -> None:
    parts = _offered(chat)
    after = f"after {count(refusals, 'refusal')}" if refusals else ""
    if not parts:
        return
    match uptake:
        case Uptake.JOINED:
            turns.take(chat, parts, State.JOINED, f"{after}: the agent's turn had not begun" if refusals else "")
        case Uptake.OWN_TURN:
            turns.take(chat, parts, State.JOINED, "the agent's turn had ended, and it began another by itself")
        case Uptake.REFUSED:
            chat.move_all(parts, State.WAITING, f"the agent's turn ended {after}".strip())
        case Uptake.RESTART:
            chat.move_all(parts, State.WAITING, "for the prompt to be sent again")
            turns.restart(chat, turn)
        case Uptake.QUEUED:
            chat.move_all(parts, State.WAITING, "the agent cannot take it mid-turn")
            chat.say("The agent cannot take that in the middle of its work, so it will get it next.")
        case Uptake.UNCONFIRMED:
            turns.doubt_offers(chat)
    if uptake in (Uptake.JOINED, Uptake.OWN_TURN):
        chat.relink({"sent": chat.session.last_entry})


def _offered(chat: Chat) -> list[Message]:
    return [message for message in chat.inbox if message.state is State.OFFERED]


def _waiting(chat: Chat, *modes: Mode) -> list[list[Message]]:
    """Those that the next boundary would act on."""
    found = []
    for parts in chat.bundles(State.STORED, State.WAITING):
        if parts[0].kind is MessageKind.COMMAND or parts[-1].state is State.STORED:
            break  # a /new, or a message with parts still to come, keeps its place
        if turns.mode_of(chat, parts[0]) in modes:
            found.append(parts)
    return found
