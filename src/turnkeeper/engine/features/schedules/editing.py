"""Makes and changes schedules, for the agent's tool, for /schedules and for the command line.

`by` is the message of whoever asks, or None for the operator at the command line. What cannot be done raises
`ValueError`, and changes nothing. No change gives a schedule more rights than it was made with.
"""

from dataclasses import replace

from turnkeeper.core import limits
from turnkeeper.core.acp import AcpSession
from turnkeeper.core.channel import Role
from turnkeeper.core.channel_abilities import OnlyReplies
from turnkeeper.core.rows import LastRun, Message, MessageKind, Person, Schedule, ZoneSource
from turnkeeper.core.shell import CommandLine
from turnkeeper.core.text import one_line
from turnkeeper.core.tool_effects import CreateSchedule, EditSchedule
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.engine.conversation import acp_sessions
from turnkeeper.engine.conversation.settings import ConversationSettings
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features.schedules import timing
from turnkeeper.store.queries.conversations import ConversationRows
from turnkeeper.store.queries.schedules import not_ended, removed

CHANGES = ("pause", "resume", "remove")

_FULL = f"this chat has {limits.SCHEDULES} schedules already; remove one first"


def add(
    rows: ConversationRows, wanted: CreateSchedule, by: Message, settings: ConversationSettings, zone: str = ""
) -> Schedule:
    """Stores a schedule that has the rights of that message's sender, and the agent of those settings.

    Its time is read in the sender's own zone. If they have set none, it is read in `zone`, or else in the gateway's.
    """
    assert by.sender_id
    assert by.role
    text, default_zone = _valid_text(wanted.text), zone or settings.options.zone
    if len(not_ended(rows.tx, rows.id)) >= limits.SCHEDULES:
        raise ValueError(_FULL)
    times, due_at = timing.parse(wanted.when, rows.tx.get(Person, by.sender_id).zone or default_zone, rows.now)
    schedule = Schedule(
        conversation_id=rows.id,
        person_id=by.sender_id,
        role=by.role,
        agent="" if wanted.reminder else settings.agent_for(by.role).name,
        belongs_to=settings.belongs_to,
        text=text,
        when=times,
        due_at=due_at,
    )
    if wanted.check:
        set_check(schedule, wanted.check, by)
    return rows.tx.add(schedule)


def create(
    chat: ConversationTx, wanted: CreateSchedule, by: Message, settings: ConversationSettings, *, outside: bool = False
) -> str:
    """Adds a schedule in this chat for the agent of those settings, and returns the words that announce it."""
    if isinstance(chat.channel, OnlyReplies):
        raise ValueError("nothing can be sent here later; make the schedule in a chat")
    schedule = add(chat.rows, wanted, by, settings, by.content.zone)
    schedule.outside = outside
    if settings.uses_acp(by.role) and not schedule.is_reminder:
        is_the_chats = (settings.agent, settings.belongs_to) == (chat.settings.agent, chat.settings.belongs_to)
        schedule.link = acp_sessions.of_conversation(chat).afresh() if is_the_chats else AcpSession(schedule.agent)
    elif by.role is Role.ADMIN:
        schedule.link = AcpSession(folder=settings.folder)
    cancel = f"/schedules remove {schedule.id} cancels it."
    return f"Scheduled {_in_full(schedule)}\n{cancel}{note_on_zone(chat.rows, schedule)}"


def find(rows: ConversationRows, number: str, by: Message | None, *, or_removed: bool = False) -> Schedule:
    """Returns one of the chat's schedules, to its maker or an admin. An agent's tool finds only that agent's."""
    candidates = not_ended(rows.tx, rows.id) + (removed(rows.tx, rows.id) if or_removed else [])
    if by and by.kind is not MessageKind.COMMAND:
        candidates = [one for one in candidates if one.belongs_to == rows.session.belongs_to]
    schedule = next((one for one in candidates if str(one.id) == number), None)
    if schedule is None:
        raise ValueError(f"this chat has no schedule {number[:20]}" if number else "it needs the schedule's number")
    if by and by.role is not Role.ADMIN and by.sender_id != schedule.person_id:
        raise ValueError("only the person who made it, or an admin, can change that schedule")
    return schedule


def change(rows: ConversationRows, number: str, how: str, by: Message | None) -> str:
    """Pauses, resumes or removes a schedule."""
    schedule = find(rows, number, by, or_removed=how == "resume")
    if schedule.ended_at and len(not_ended(rows.tx, rows.id)) >= limits.SCHEDULES:
        raise ValueError(_FULL)
    if how == "resume" and schedule.paused and schedule.due_at <= rows.now:  # what a pause skipped is not made up for
        schedule.due_at = timing.around(schedule.when, schedule.due_at, rows.now)[1] or rows.now
    schedule.paused, schedule.failures = how != "resume", 0
    schedule.ended_at = rows.now if how == "remove" else None
    return f"Removed schedule {schedule.id}: {one_line(schedule.text)}" if how == "remove" else describe(schedule)


def edit(
    rows: ConversationRows,
    schedule: Schedule,
    wanted: EditSchedule,
    by: Message | None,
    default_zone: str,
    *,
    outside: bool = False,
) -> str:
    """Gives the schedule a new time, text or check, and returns the words that announce it.

    `outside` says that the new text may hold words from outside.
    """
    if not (wanted.when.strip() or wanted.text.strip() or wanted.check):
        raise ValueError("it needs a new time or a new text")
    edited = replace(schedule)
    if wanted.when.strip():
        _set_time(rows, edited, wanted.when, by, default_zone)
    if wanted.text.strip():
        _set_text(edited, wanted.text, by, outside=outside)
    if wanted.check:
        set_check(edited, wanted.check, by)
    # The old form is shown whole, so that a change which nobody wanted can be taken back.
    told = f"Schedule {schedule.id} is changed.\n{_in_full(edited)}\nIt was:\n{_in_full(schedule)}"
    vars(schedule).update(vars(edited))
    return told + (note_on_zone(rows, schedule) if wanted.when.strip() else "")


def _set_time(rows: ConversationRows, schedule: Schedule, words: str, by: Message | None, default_zone: str) -> None:
    writer = rows.tx.get(Person, by.sender_id if by and by.sender_id else schedule.person_id)
    zone = writer.zone or (by and by.content.zone) or default_zone
    schedule.when, schedule.due_at = timing.parse(words, zone, rows.now)
    if writer.id != schedule.person_id:  # the time is not meant in the maker's zone, so it does not follow that
        schedule.when = replace(schedule.when, zone_source=ZoneSource.NAMED)


def _set_text(schedule: Schedule, text: str, by: Message | None, *, outside: bool) -> None:
    # A run has its maker's role, and all that its maker has allowed for good. Nobody else's words may have those.
    if by and by.sender_id != schedule.person_id:
        raise ValueError("only the person who made it can change its text; remove it and make your own")
    if by and by.role is not Role.ADMIN and schedule.role is Role.ADMIN:
        raise ValueError("it has an admin's rights, which you no longer have; remove it and make a new one")
    schedule.text, schedule.outside = _valid_text(text), outside
    schedule.last, schedule.failures = LastRun(), 0  # what was reported for the old task says nothing of the new


def _valid_text(text: str) -> str:
    if not 0 < len(text := text.strip()) <= limits.SCHEDULE_CHARS:
        raise ValueError(f"it needs a text, of {limits.SCHEDULE_CHARS:,} characters at most")
    return text


def set_check(schedule: Schedule, check: CommandLine, by: Message | None) -> None:
    """Gives the schedule a check, which will run with nobody being asked."""
    _require_admin(by)
    if schedule.is_reminder:
        raise ValueError("a reminder cannot have a check; make a run instead")
    if schedule.role is not Role.ADMIN:
        raise ValueError("a guest's schedule cannot have a check; make one of your own")
    if not 0 < len(text := check.text.strip()) <= limits.SCHEDULE_CHARS:
        raise ValueError(f"a check needs a command, of {limits.SCHEDULE_CHARS:,} characters at most")
    if "\0" in text:
        raise ValueError("a command cannot hold a null byte")
    if (check := replace(check, text=text)) != schedule.check:
        schedule.check, schedule.failures = check, 0
        schedule.last = replace(schedule.last, check_digest="")


def announce_check(schedule: Schedule, warning: str) -> str:
    """Returns what whoever typed the schedule's check should know. `warning` is about files that it would run."""
    assert schedule.check
    reach = "It has no network, and can change only the agent's folders."
    if schedule.check.unconfined:
        reach = f"It can use the network, and read and change all your files. {warning}".strip()
    return f"Schedule {schedule.id} now runs only if this prints something new:\n{schedule.check.text}\n\n{reach}"


def remove_check(schedule: Schedule, by: Message | None) -> str:
    _require_admin(by)
    if schedule.check is None:
        raise ValueError(f"schedule {schedule.id} has no check")
    told = f"Schedule {schedule.id} now runs each time. Its check was:\n{schedule.check.text}"
    schedule.check, schedule.last = None, replace(schedule.last, check_digest="")
    return told


def _require_admin(by: Message | None) -> None:
    if by and by.role is not Role.ADMIN:
        raise ValueError("only an admin can set or remove a check")


def describe(schedule: Schedule, length: int = 200) -> str:
    times = "Paused" if schedule.paused else timing.describe(schedule.when, schedule.due_at)
    line = f"{schedule.id}. {times}. {'Remind' if schedule.is_reminder else 'Run'}: {one_line(schedule.text, length)}"
    if schedule.belongs_to != BUILTIN and not schedule.is_reminder:
        line += f" [Agent: {schedule.agent}]"
    if check := schedule.check:
        line += f" [{'Unconfined check' if check.unconfined else 'Check'}: {one_line(check.text, length)}]"
    return line


def _in_full(schedule: Schedule) -> str:
    """Describes it with all of its text, or an order could hide in the part that was cut."""
    return describe(schedule, limits.SCHEDULE_CHARS)


def note_on_zone(rows: ConversationRows, schedule: Schedule) -> str:
    """Returns a line to add if the schedule's time of day was read in a zone that its maker has not chosen."""
    when = schedule.when
    depends_on_zone = when.zone_source is ZoneSource.PERSON and not (when.every_s or when.after_delay)
    if not depends_on_zone or rows.tx.get(Person, schedule.person_id).zone:
        return ""
    return f"\nYou have set no time zone, so I used {when.zone}. Set it as in /timezone Europe/Paris, and this follows."


def listing(chat: ConversationTx, belongs_to: str | None = None) -> str:
    """Describes the chat's schedules: those of that built-in agent, or else all."""
    listed = (one for one in not_ended(chat.tx, chat.rows.chat_id) if belongs_to in (None, one.belongs_to))
    return "\n".join(map(describe, listed)) or "This chat has no schedules."
