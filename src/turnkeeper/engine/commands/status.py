"""/status and /why, which tell what is going on, and what became of a message."""

import re
from collections.abc import Iterator

from turnkeeper.core.channel import Role
from turnkeeper.core.context import CHARS_PER_TOKEN
from turnkeeper.core.rows import Message, MessageKind
from turnkeeper.core.states import Phase, State
from turnkeeper.core.text import capitalised, count, moment
from turnkeeper.engine.commands.declaration import ChatCommand
from turnkeeper.engine.conversation import acp_sessions, activity, approvals, contexts
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import why
from turnkeeper.engine.features.jobs import overseeing
from turnkeeper.store.queries import lookups
from turnkeeper.store.queries.conversations import ConversationRows

STATUS_JOBS = 5


def _status(chat: ConversationTx, message: Message, _: str) -> str:
    lines = [*_doing(chat), *_waiting(chat, message.content.zone), *_jobs(chat, message)]
    settings = _acp_settings(chat) if chat.settings.uses_acp(message.role) else _builtin_settings(chat)
    return "\n".join([*lines, *settings])


STATUS = ChatCommand("status", "Show what is going on", _status)


def _why(chat: ConversationTx, asker: Message, argument: str) -> str:
    """Tells the history of a message, or of a job. A guest is told only of their own."""
    if number := _job_asked_about(chat.rows, asker, argument):
        try:
            job = overseeing.find(chat, [asker], number)
        except ValueError as error:
            return f"{capitalised(str(error))}. /jobs lists them."
        return why.job_account(overseeing.own_rows(chat.tx, job, chat.now), asker.content.zone)
    if argument.lower().startswith("job"):
        return "Send /why job with the job's number. /jobs lists them."
    guest = asker.role is not Role.ADMIN
    subjects = _subjects(chat.rows, asker)
    message = next((one for one in subjects if not guest or one.sender_id == asker.sender_id), None)
    if message:
        return why.account(chat.rows, message, guest=guest, zone=asker.content.zone)
    if subjects:
        return "Only an admin can ask about someone else's message."
    return "I have no record of that message." if asker.reply_to else "You have sent no message yet."


WHY = ChatCommand("why", "Tell what became of a message or a job", _why)


def _doing(chat: ConversationTx) -> Iterator[str]:
    turn, retry = chat.rows.turn, chat.conversation.retry
    if turn is None:
        yield "Idle."
        return
    yield f"{activity.of(chat.rows).text}. I began {chat.now - turn.opened_at:.0f} s ago."
    if turn.phase is Phase.BACKING_OFF:
        yield f"Next try in {retry.at - chat.now:.0f} s: {retry.cause}."


def _waiting(chat: ConversationTx, zone: str) -> Iterator[str]:
    waiting = [parts[0] for parts in chat.rows.bundles(State.WAITING, State.OFFERED)]
    if messages := sum(first.is_from_person for first in waiting):
        yield f"Waiting: {count(messages, 'message')}."
    if results := [first.sender_name for first in waiting if first.kind is MessageKind.RESULT]:
        yield f"Ended, and yet to be reported: {', '.join(results)}."
    if parked := len(chat.rows.bundles(State.PARKED)):
        parked_until = chat.conversation.parked_until
        until = moment(parked_until, zone) if parked_until else "/retry or the next message"
        yield f"Kept for another try: {count(parked, 'message')}, until {until}."
    for approval in approvals.pending(chat):
        yield f"Request {approval.id} waits for /approve or /deny."


def _jobs(chat: ConversationTx, asker: Message) -> Iterator[str]:
    running = overseeing.running(chat, [asker])
    for job in running[:STATUS_JOBS]:
        yield f"Job {overseeing.describe(chat.tx, job, chat.now)}"
    if len(running) > STATUS_JOBS:
        yield f"/jobs lists all {len(running)}."


def _acp_settings(chat: ConversationTx) -> Iterator[str]:
    link = acp_sessions.of_conversation(chat)
    choices = "".join(f", {what} {value}" for what, value in (link.current | link.chosen).items())
    yield f"Agent: {link.agent}{choices}, in {link.folder}"
    yield f"Its session: {link.id or 'not started yet'}"
    yield f"Mode: {chat.settings.mode}"


def _builtin_settings(chat: ConversationTx) -> Iterator[str]:
    conversation, model = chat.conversation, chat.settings.model
    fallback = f" (last answered by {conversation.fallback})" if conversation.fallback else ""
    if chat.options.named or chat.settings.missing_agent:
        yield chat.settings.missing_agent or f"Agent: {chat.settings.belongs_to}"
    yield f"Model: {model}{fallback}"
    if conversation.effort:
        yield f"Thinking: {conversation.effort}"
    yield f"Mode: {chat.settings.mode}"
    tokens = contexts.of_turn(chat.rows).size // CHARS_PER_TOKEN
    of_budget = "" if chat.options.is_budget_pending(model) else f" of {chat.options.context_budget(model):,}"
    yield f"Session {chat.rows.session.number}: about {tokens:,}{of_budget} tokens"


def _job_asked_about(rows: ConversationRows, asker: Message, argument: str) -> int | None:
    """Returns the number of the job that was named, or of the one whose notice was replied to."""
    if named := re.fullmatch(r"job\s*([0-9]{1,18})", argument, re.IGNORECASE):
        return int(named[1])
    delivery = rows.past.delivery_with_platform_id(asker.reply_to) if asker.reply_to else None
    return delivery.job_id if delivery else None


def _subjects(rows: ConversationRows, asker: Message) -> list[Message]:
    """Returns the message replied to, or those that the reply replied to had answered, or else the latest."""
    if not asker.reply_to:
        admin = asker.role is Role.ADMIN
        latest = rows.past.last_text() if admin else lookups.last_text_of(rows.tx, rows.id, asker.sender_id)
        return [latest] if latest else []
    if message := rows.past.message_with_platform_id(asker.reply_to):
        return [message]
    delivery = rows.past.delivery_with_platform_id(asker.reply_to)
    return rows.past.answered_by(delivery) if delivery else []
