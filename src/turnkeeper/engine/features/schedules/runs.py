"""Runs schedules. Each run is a stored message, keyed by its due time, with a turn and a session of its own."""

import json
import re

from turnkeeper.core import answers, limits
from turnkeeper.core.channel import Content, Role
from turnkeeper.core.commands import Right
from turnkeeper.core.context import CHARS_PER_TOKEN
from turnkeeper.core.duties import Duty
from turnkeeper.core.events import EventKind
from turnkeeper.core.record import SystemNote, UserEntry
from turnkeeper.core.retry import Park
from turnkeeper.core.rows import DeliveryKind, Message, MessageKind, Person, Schedule, Session, Turn
from turnkeeper.core.speakers import escaped
from turnkeeper.core.states import Ending, Mode, State
from turnkeeper.core.text import moment
from turnkeeper.core.turn_agent import BUILTIN, Acp, Builtin, NoAgent, TurnAgent
from turnkeeper.engine.conversation import access, alerts, contexts, rendering, turns
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import summaries
from turnkeeper.engine.features.schedules import timing
from turnkeeper.engine.runtime.node import Lease
from turnkeeper.store.queries import conversations, records
from turnkeeper.store.queries.schedules import not_ended

SILENT = "[SILENT]"

_MARKER = re.compile(r"[*_`\"']*\[\s*silent\s*\][*_`\"'.]*|\A\W*SILENT\W*\Z", re.IGNORECASE)


async def start_due(lease: Lease) -> None:
    """Stores a message for each of the conversation's schedules that is due."""
    await lease.transact(_store_due)


def _store_due(chat: ConversationTx) -> None:
    due = (one for one in not_ended(chat.tx, chat.id) if one.due_at <= chat.now and not one.paused)
    for schedule in sorted(due, key=lambda one: one.due_at):
        maker = chat.tx.get(Person, schedule.person_id)
        role = access.role_now(chat.tx, chat.options, maker, chat.settings.of_chat)
        if role is None:
            _pause_for_lost_access(chat, schedule)
            continue
        at, following = timing.around(schedule.when, schedule.due_at, chat.now)
        schedule.due_at = following or at
        schedule.ended_at = None if following else chat.now
        if not _skip(chat, schedule):
            _store_run(chat, schedule, at, maker, schedule.role if role is Role.ADMIN else Role.GUEST)


def _pause_for_lost_access(chat: ConversationTx, schedule: Schedule) -> None:
    schedule.paused = True
    chat.log(EventKind.SCHEDULE_PAUSED, f"{schedule.id}: the person who made it no longer has access")
    text = f"Schedule {schedule.id} is paused, since the person who made it no longer has access."
    alerts.tell_about(chat, f"schedule {schedule.id}", text)


def _skip(chat: ConversationTx, schedule: Schedule) -> bool:
    """Skips this run if it would pile up behind earlier work. Returns whether it did."""
    if any(message.schedule_id == schedule.id for message in chat.rows.inbox):
        chat.log(EventKind.SCHEDULE_SKIPPED, f"{schedule.id}: its last run has not finished")
        return True
    if schedule.ended_at is None and not chat.has_room_for(schedule.role):  # a last run is never skipped
        chat.log(EventKind.SCHEDULE_SKIPPED, f"{schedule.id}: too many replies were waiting to be sent")
        notice = "Too many replies are waiting to be sent, so repeating schedules are skipped until they have gone."
        chat.say_sparingly("schedules skipped", notice, times=1, seconds=limits.DELIVERY_S)
        return True
    return False


def _store_run(chat: ConversationTx, schedule: Schedule, due_at: float, maker: Person, role: Role) -> None:
    key = json.dumps(["schedule", schedule.id, due_at])
    if conversations.is_stored(chat.tx, key):
        return
    message = Message(
        key=key,
        kind=MessageKind.TEXT,
        platform_id=f"schedule-{schedule.id}-{due_at:.0f}",
        sender_id=maker.id,
        sender_name=maker.name,
        role=role,
        content=Content(schedule.text, zone=schedule.when.zone),
        sent_at=due_at,
        mode=Mode.QUEUE,
        schedule_id=schedule.id,
    )
    chat.rows.store(message, f"as a run of schedule {schedule.id}")
    chat.effects.wake(Duty.DRIVE)


def take(chat: ConversationTx, message: Message) -> None:
    """Opens the turn of a scheduled run. Messages that are parked stay so."""
    assert message.schedule_id
    schedule = chat.tx.get(Schedule, message.schedule_id)
    agent = _agent_of(chat, schedule)
    session = chat.tx.add(
        Session(
            conversation_id=chat.id,
            number=Session.number_for_run(message.number),
            started_at=chat.now,
            link=schedule.link,
            outside=schedule.outside,
        )
    )
    turn = Turn(
        conversation_id=chat.id,
        session_id=session.id,
        initiator_id=message.sender_id,
        agent=agent,
        opened_at=chat.now,
        schedule_id=schedule.id,
    )
    chat.rows.turn = chat.tx.add(turn)
    text = (
        f"[Schedule {schedule.id} fires now, having been due {moment(message.sent_at, schedule.when.zone)}. Nobody is "
        f"here to answer questions. Your answer goes to the chat; with nothing to report, answer only {SILENT}.]\n"
    )
    text += escaped(schedule.text)
    message.entry = records.append(chat.rows, UserEntry(message.sender_name, chat.now, text, zone=schedule.when.zone))
    message.turn_id = turn.id
    chat.move(message, State.TAKEN)
    if isinstance(agent, NoAgent):
        text = chat.options.mask.content(f"⏰ {schedule.text}{_lateness(chat, turn)}")
        conclude(chat, rendering.plain(chat.channel, text))
    elif isinstance(agent, Acp):
        allowed = chat.settings.grants(message.role, Right.AGENT)
        if agent.name not in chat.options.agents or not allowed:
            turns.park(chat, Park(f"The agent {schedule.agent} is no longer set up, or no longer allowed."))


def _agent_of(chat: ConversationTx, schedule: Schedule) -> TurnAgent:
    if schedule.is_reminder:
        return NoAgent()
    return Builtin(chat.settings.model) if schedule.agent == BUILTIN else Acp(schedule.agent)


def report(chat: ConversationTx, turn: Turn, last_words: str) -> str:
    """Returns what a run that ends with those words has for the chat. It is empty if there is nothing to report."""
    whole = answers.report(contexts.of_turn(chat.rows).entries, last_words, chat.options.tools)
    text = "" if _is_silent(last_words or whole) else _MARKER.sub("", whole).strip()
    return text + _lateness(chat, turn) if text else ""


def _is_silent(text: str) -> bool:
    """Returns whether the marker opens the text, or has its last line to itself."""
    return bool(_MARKER.match(text.strip()) or _MARKER.fullmatch(text.strip().rpartition("\n")[2].strip()))


def _lateness(chat: ConversationTx, turn: Turn) -> str:
    """Returns a sentence to add if the run began late."""
    (message,) = chat.rows.unanswered
    if turn.opened_at - message.sent_at <= limits.LATE_S:
        return ""
    return f"\n\n(This is late: it was due {moment(message.sent_at, message.content.zone)}.)"


def conclude(chat: ConversationTx, words: rendering.Rendered) -> None:
    """Ends the run, and delivers its words. Only those enter the chat's own context."""
    (message,) = chat.rows.unanswered
    chat.deliver(words, DeliveryKind.ANSWER)
    chat.tx.get(Schedule, message.schedule_id or 0).failures = 0
    chat.move(message, State.ANSWERED, "" if words.text else "with nothing to report")
    outside = chat.rows.active_session.outside
    turns.close_turn(chat, Ending.ANSWERED)
    if not words.text:
        return
    chat.rows.active_session.outside |= outside or not chat.conversation.private  # its maker may not be who speaks next
    at = moment(chat.now, message.content.zone)
    whose = "which a guest made, " if message.role is Role.GUEST and not chat.conversation.private else ""
    records.append(
        chat.rows, SystemNote(f"For schedule {message.schedule_id}, {whose}you sent this at {at}:\n{words.text}")
    )
    if isinstance(chat.settings.agent, Builtin):  # an ACP agent keeps its own context
        summaries.call_for(chat, chat.settings.model, contexts.of_turn(chat.rows).size // CHARS_PER_TOKEN)
