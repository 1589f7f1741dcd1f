"""What a hosted agent's step commits: its session, its prompt, its remarks, and each steer that it is offered."""

from typing import Any

from turnkeeper.core import limits
from turnkeeper.core.acp import SteerRequest, SteerResult
from turnkeeper.core.compose import compose
from turnkeeper.core.record import Response
from turnkeeper.core.rows import DeliveryKind, Message, MessageKind, Turn
from turnkeeper.core.states import Mode, Phase, State
from turnkeeper.core.text import count
from turnkeeper.engine.conversation import turns
from turnkeeper.engine.conversation.rendering import Rendered
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.turn import intake


def started(chat: ConversationTx, _: Turn, changes: dict[str, Any], how: str) -> None:
    """Ends the step, so that whatever came during the start joins the first prompt."""
    chat.relink(changes)
    chat.log_turn("agent_ready", how)
    turns.end_step(chat)


def prompt(chat: ConversationTx, turn: Turn) -> bool:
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


def remark(chat: ConversationTx, turn: Turn, words: Rendered, tool: str) -> None:
    """A tool call was seen. The text before it is final."""
    chat.relink({"acted": True})
    speak(chat, turn.model, words)
    if tool:
        chat.log_turn("tool", tool)


def answer_earlier(chat: ConversationTx, turn: Turn, words: Rendered, later: int) -> None:
    """So that after a crash only the later ones are put to the agent again."""
    speak(chat, turn.model, words, DeliveryKind.ANSWER)
    entries = sorted({message.entry or 0 for message in chat.unanswered})[:-later]
    chat.move_all((message for message in chat.unanswered if message.entry in entries), State.ANSWERED)


def speak(chat: ConversationTx, model: str, words: Rendered, kind: DeliveryKind = DeliveryKind.PROGRESS) -> None:
    if words.text:
        chat.append(Response(words.text, model=model))
    if not chat.firing:
        chat.deliver(words, kind)


def offer(chat: ConversationTx, turn: Turn) -> SteerRequest | None:
    steers = _waiting(chat, Mode.STEER)
    if not steers:
        return None
    chat.move_all(steers[0], State.OFFERED)
    fresh = not chat.link.acted and not chat.showing and turn.restarts < limits.RESTARTS
    return SteerRequest(f"{chat.id}.{steers[0][0].number}", compose(steers[0]), fresh)


def first_refusal(chat: ConversationTx, _: Turn) -> None:
    for message in _offered(chat):
        chat.log("offer_refused", "the agent's turn has not begun, or is ending", message.number, None)


def resolve(chat: ConversationTx, turn: Turn, uptake: SteerResult, refusals: int) -> None:
    parts = _offered(chat)
    after = f"after {count(refusals, 'refusal')}" if refusals else ""
    if not parts:
        return
    match uptake:
        case SteerResult.JOINED:
            turns.take(chat, parts, State.JOINED, f"{after}: the agent's turn had not begun" if refusals else "")
        case SteerResult.OWN_TURN:
            turns.take(chat, parts, State.JOINED, "the agent's turn had ended, and it began another by itself")
        case SteerResult.REFUSED:
            chat.move_all(parts, State.WAITING, f"the agent's turn ended {after}".strip())
        case SteerResult.RESTART:
            chat.move_all(parts, State.WAITING, "for the prompt to be sent again")
            turns.restart(chat, turn)
        case SteerResult.QUEUED:
            chat.move_all(parts, State.WAITING, "the agent cannot take it mid-turn")
            chat.say("The agent cannot take that in the middle of its work, so it will get it next.")
        case SteerResult.UNCONFIRMED:
            turns.doubt_offers(chat)
    if uptake in (SteerResult.JOINED, SteerResult.OWN_TURN):
        chat.relink({"sent": chat.session.last_entry})


def _offered(chat: ConversationTx) -> list[Message]:
    return [message for message in chat.inbox if message.state is State.OFFERED]


def _waiting(chat: ConversationTx, *modes: Mode) -> list[list[Message]]:
    """Those that the next boundary would act on."""
    found = []
    for parts in chat.bundles(State.STORED, State.WAITING):
        if parts[0].kind is MessageKind.COMMAND or parts[-1].state is State.STORED:
            break  # a /new, or a message with parts still to come, keeps its place
        if turns.mode_of(chat, parts[0]) in modes:
            found.append(parts)
    return found
