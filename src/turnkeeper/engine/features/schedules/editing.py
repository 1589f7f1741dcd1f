"""Makes and changes schedules, for the agent's tool, for /schedules and for the command line."""

from turnkeeper.core import limits
from turnkeeper.core.acp import AcpSession
from turnkeeper.core.channel import OnlyReplies, Role
from turnkeeper.core.rows import Message, Schedule
from turnkeeper.core.text import one_line
from turnkeeper.core.tool_effects import CreateSchedule, RemoveSchedule
from turnkeeper.core.turn_agent import Acp, Builtin, TurnAgent
from turnkeeper.engine.conversation import acp_sessions
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features.schedules import timing
from turnkeeper.store.queries.conversations import ConversationRows
from turnkeeper.store.queries.schedules import not_ended, removed

CHANGES = ("pause", "resume", "remove")

_FULL = f"this chat has {limits.SCHEDULES} schedules already; remove one first"


def add(rows: ConversationRows, wanted: CreateSchedule, by: Message, agent: str, zone: str) -> Schedule:
    """Stores a schedule that has the rights of that message's sender. Raises `ValueError`."""
    assert by.sender_id
    assert by.role
    if not 0 < len(text := wanted.text.strip()) <= limits.SCHEDULE_CHARS:
        raise ValueError(f"it needs a text, of {limits.SCHEDULE_CHARS:,} characters at most")
    if len(not_ended(rows.tx, rows.id)) >= limits.SCHEDULES:
        raise ValueError(_FULL)
    times, due_at = timing.parse(wanted.when, zone, rows.now)
    return rows.tx.add(
        Schedule(
            conversation_id=rows.id,
            person_id=by.sender_id,
            role=by.role,
            agent="" if wanted.reminder else agent,
            text=text,
            when=times,
            due_at=due_at,
        )
    )


def change(rows: ConversationRows, number: str, how: str, by: Message | None) -> str:
    """Pauses, resumes or removes a schedule, for its maker or an admin. Raises `ValueError`."""
    current = not_ended(rows.tx, rows.id)
    restorable = removed(rows.tx, rows.id) if how == "resume" else []
    schedule = next((one for one in (*current, *restorable) if str(one.id) == number), None)
    if schedule is None:
        raise ValueError(f"this chat has no schedule {number[:20]}")
    if by and by.role is not Role.ADMIN and by.sender_id != schedule.person_id:
        raise ValueError("only the person who made it, or an admin, can change that schedule")
    if schedule.ended_at and len(current) >= limits.SCHEDULES:
        raise ValueError(_FULL)
    if how == "resume" and schedule.paused and schedule.due_at <= rows.now:  # what a pause skipped is not made up for
        schedule.due_at = timing.around(schedule.when, schedule.due_at, rows.now)[1] or rows.now
    schedule.paused, schedule.failures = how != "resume", 0
    schedule.ended_at = rows.now if how == "remove" else None
    return f"Removed schedule {schedule.id}: {one_line(schedule.text)}" if how == "remove" else describe(schedule)


def describe(schedule: Schedule, length: int = 200) -> str:
    times = "Paused" if schedule.paused else timing.describe(schedule.when, schedule.due_at)
    return f"{schedule.id}. {times}. {'Remind' if schedule.is_reminder else 'Run'}: {one_line(schedule.text, length)}"


def by_tool(chat: ConversationTx, wanted: CreateSchedule | RemoveSchedule) -> str:
    """Does what the tool asks, and tells the chat. Returns the tool's result, or raises `ValueError`."""
    if chat.rows.job:
        raise ValueError("work in the background cannot make or remove schedules")
    if len(chat.rows.guests) > 1:
        raise ValueError("several people are asking at once; one of them must ask again")
    by = next((message for message in chat.rows.unanswered if message.role is not Role.ADMIN), chat.rows.unanswered[0])
    if isinstance(wanted, CreateSchedule):
        said = create(chat, wanted, by, Builtin(chat.settings.model), outside=chat.rows.session.outside)
    else:
        removed_one = change(chat.rows, str(wanted.number), "remove", by)
        said = f"{removed_one}\n/schedules resume {wanted.number} brings it back."
    chat.say(said)
    return f"The chat has been told: {said}"


def create(
    chat: ConversationTx, wanted: CreateSchedule, by: Message, agent: TurnAgent, *, outside: bool = False
) -> str:
    """Adds a schedule in this chat, and returns the words that announce it. Raises `ValueError`."""
    if isinstance(chat.channel, OnlyReplies):
        raise ValueError("nothing can be sent here later; make the schedule in a chat")
    schedule = add(chat.rows, wanted, by, agent.name, by.content.zone)
    schedule.outside = outside
    if isinstance(agent, Acp) and not schedule.is_reminder:
        schedule.link = acp_sessions.of_conversation(chat).afresh()
    elif by.role is Role.ADMIN:
        schedule.link = AcpSession(folder=chat.conversation.folder or "")
    # All of its text, or an order could hide in the part that was cut.
    return f"Scheduled {describe(schedule, limits.SCHEDULE_CHARS)}\n/schedules remove {schedule.id} cancels it."


def listing(chat: ConversationTx) -> str:
    return "\n".join(map(describe, not_ended(chat.tx, chat.rows.chat_id))) or "This chat has no schedules."
