"""What an ACP agent's step commits: its start, its prompt, its remarks, and each steer that it is offered."""

from typing import Any

from turnkeeper.core.acp import SteerRequest, SteerResult
from turnkeeper.core.compose import compose
from turnkeeper.core.events import EventKind
from turnkeeper.core.record import Response
from turnkeeper.core.rows import DeliveryKind, Message, Turn
from turnkeeper.core.states import Phase, State
from turnkeeper.core.text import count
from turnkeeper.engine.conversation import acp_sessions, turns
from turnkeeper.engine.conversation.rendering import Rendered
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import voice
from turnkeeper.engine.turn import follow_ups, intake
from turnkeeper.engine.turn.follow_ups import Action
from turnkeeper.store.queries import records


def started(chat: ConversationTx, _: Turn, changes: dict[str, Any] | None, how: str) -> None:
    """Records that the agent is running. That ends the step, so that whatever came meanwhile joins the first prompt.

    `changes` is None if the settings gave the chat another agent or folder while this one started.
    """
    if changes is not None:
        acp_sessions.update(chat, **changes)
    chat.log_turn(EventKind.AGENT_READY, how)
    turns.end_step(chat)


def prompt(chat: ConversationTx, _: Turn) -> bool:
    """Records that the agent is about to be prompted. Returns False if a follow-up has to be taken in first."""
    if intake.overtakes_step(chat):
        return False
    if any(action is not Action.QUEUE for _, action in follow_ups.waiting(chat.rows)):
        turns.end_step(chat)
        return False
    link, session = acp_sessions.of_conversation(chat), chat.rows.session
    again = link.was_sent(message.entry or 0 for message in chat.rows.unanswered)
    acp_sessions.update(chat, sent=session.last_entry, acted=link.acted and again)
    chat.rows.enter_phase(Phase.PROMPTING)
    session.outside = True  # we cannot see what it reads, and the built-in agent may go on from its words
    chat.log_turn(EventKind.PROMPTED, "again, marked as a possible repeat" if again else "")
    return True


def remark(chat: ConversationTx, turn: Turn, words: Rendered, tool: str) -> None:
    """Records that the agent has called a tool, and delivers what it said before that."""
    acp_sessions.update(chat, acted=True)
    speak(chat, turn.agent.label, words)
    if tool:
        chat.log_turn(EventKind.TOOL, tool)


def answer_earlier(chat: ConversationTx, turn: Turn, words: Rendered, later: int) -> None:
    """Settles all but that many of the last messages, so that after a crash only those are put to the agent again."""
    speak(chat, turn.agent.label, words, DeliveryKind.ANSWER)
    entries = sorted({message.entry or 0 for message in chat.rows.unanswered})[:-later]
    answered = [message for message in chat.rows.unanswered if message.entry in entries]
    voice.call_for(chat, answered, words.text)
    chat.move_all(answered, State.ANSWERED)


def speak(chat: ConversationTx, label: str, words: Rendered, kind: DeliveryKind = DeliveryKind.PROGRESS) -> None:
    """Records the agent's words, and delivers them."""
    if words.text:
        records.append(chat.rows, Response(words.text, model=label))
    chat.deliver(words, kind)


def offer(chat: ConversationTx, turn: Turn) -> SteerRequest | None:
    """Marks the next waiting steer as offered, and returns it."""
    parts = next((parts for parts, action in follow_ups.waiting(chat.rows) if action is Action.OFFER), None)
    if parts is None:
        return None
    chat.move_all(parts, State.OFFERED)
    has_had_effect = acp_sessions.of_conversation(chat).acted or chat.rows.outbox.is_showing
    may_restart = follow_ups.may_restart(turn) and not has_had_effect
    return SteerRequest(f"{chat.id}.{parts[0].number}", compose(parts), may_restart)


def first_refusal(chat: ConversationTx, _: Turn) -> None:
    for message in _offered(chat):
        chat.log(EventKind.OFFER_REFUSED, "the agent has not begun, or is finishing", message=message.number)


def resolve(chat: ConversationTx, turn: Turn, result: SteerResult, refusals: int) -> None:
    """Moves the offered message on, by what the agent did with it."""
    parts = _offered(chat)
    if not parts:
        return
    after = f"after {count(refusals, 'refusal')}" if refusals else ""
    match result:
        case SteerResult.JOINED:
            _joined(chat, parts, f"{after}: the agent had not begun" if refusals else "")
        case SteerResult.OWN_TURN:
            _joined(chat, parts, "the agent had finished, and began again by itself")
        case SteerResult.REFUSED:
            chat.move_all(parts, State.WAITING, f"the agent finished {after}".strip())
        case SteerResult.RESTART:
            chat.move_all(parts, State.WAITING, "for the prompt to be sent again")
            turns.restart(chat, turn)
        case SteerResult.QUEUED:
            chat.move_all(parts, State.WAITING, "the agent cannot take it while it works")
            chat.say("The agent cannot take that in the middle of its work, so it will get it next.")
        case SteerResult.UNCONFIRMED:
            turns.doubt_offers(chat)


def _joined(chat: ConversationTx, parts: list[Message], detail: str) -> None:
    turns.take(chat, parts, State.JOINED, detail)
    acp_sessions.update(chat, sent=chat.rows.session.last_entry)


def _offered(chat: ConversationTx) -> list[Message]:
    return [message for message in chat.rows.inbox if message.state is State.OFFERED]
