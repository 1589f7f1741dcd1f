"""Sets a person's time zone. Their schedules for a time of day follow it, and they are told which have moved."""

from dataclasses import replace

from turnkeeper.core.rows import Person, Schedule, ZoneSource
from turnkeeper.core.text import count, moment, zone
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features.schedules import editing, timing
from turnkeeper.store.queries import conversations, people, schedules

LISTED_CHARS = 60  # of each moved schedule's text


def set_by_name(chat: ConversationTx, person_id: int, name: str, belongs_to: str | None = None) -> str:
    """Sets the zone of all of the person's accounts, and returns what to tell them. Raises `ValueError`.

    If a built-in agent will read that, `belongs_to` names it, and no other agent's schedules are quoted.
    """
    name = zone(name).key
    lines = assign(chat, people.linked_accounts(chat.tx, person_id), name, belongs_to)
    return "\n".join([f"Your time zone is {name}, where it is {moment(chat.now, name)}.", *lines])


def assign(chat: ConversationTx, accounts: list[Person], name: str, belongs_to: str | None = None) -> list[str]:
    """Gives the accounts that zone, and returns the lines that tell what became of their schedules."""
    before = {account.id: timing.or_machines(account.zone or chat.options.zone) for account in accounts}
    for account in accounts:
        account.zone = name
    for conversation_id in sorted({one.conversation_id for one in schedules.made_by(chat.tx, list(before))}):
        conversations.lock(chat.tx, conversation_id)
    moved, passed = [], []
    for schedule in schedules.made_by(chat.tx, list(before)):  # read again, now that nothing else can change them
        if schedule.when.zone == name or not _follows(schedule, before[schedule.person_id]):
            continue
        if not _is_for_time_of_day(schedule):  # only the way in which its times are written changes
            schedule.when = replace(schedule.when, zone=name)
        elif (due_at := timing.in_zone(schedule.when, schedule.due_at, name, chat.now)) is None:
            passed.append(schedule)
        else:
            schedule.when = replace(schedule.when, zone=name, zone_source=ZoneSource.PERSON)
            schedule.due_at = due_at
            moved.append(schedule)
    return [
        *_listed(chat, "These schedules have moved to the same time of day there:", moved, belongs_to),
        *_listed(chat, "These schedules stay as they were, since their time has passed there:", passed, belongs_to),
    ]


def _follows(schedule: Schedule, zone_before: str) -> bool:
    if schedule.when.zone_source is ZoneSource.UNRECORDED:
        return schedule.when.zone == zone_before  # any other zone may have been named
    return schedule.when.zone_source is ZoneSource.PERSON


def _is_for_time_of_day(schedule: Schedule) -> bool:
    when = schedule.when
    if when.zone_source is ZoneSource.UNRECORDED and not when.cron and schedule.due_at % 60:
        return False  # a delay was not marked as one then, but it hardly ever ends on a whole minute
    return not (when.every_s or when.after_delay)


def _listed(chat: ConversationTx, heading: str, found: list[Schedule], belongs_to: str | None) -> list[str]:
    """Returns the heading and the schedules, if there are any. A group is not shown those of other chats."""
    shown = [one for one in found if chat.conversation.private or one.conversation_id == chat.id]
    lines = [editing.describe(one, LISTED_CHARS) for one in shown if belongs_to in (None, one.belongs_to)]
    if others := len(shown) - len(lines):
        lines.append(f"{count(others, 'schedule')} of other agents.")
    if hidden := len(found) - len(shown):
        lines.append(f"{count(hidden, 'schedule')} in other chats.")
    return [heading, *lines] if lines else []
