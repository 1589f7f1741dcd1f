"""Acts on the schedules that are due: a reminder is posted, and a run is started as a job.

Either is keyed by its schedule and its due time, so it happens once across a crash or a change of the clock.
"""

import json

from turnkeeper.core import limits
from turnkeeper.core.channel import Content, Role
from turnkeeper.core.duties import Duty
from turnkeeper.core.events import EventKind
from turnkeeper.core.rows import Job, JobKind, Message, MessageKind, Person, Schedule
from turnkeeper.core.states import JobState
from turnkeeper.engine.conversation import access, alerts
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import posts
from turnkeeper.engine.features.jobs import reports, starting
from turnkeeper.engine.features.schedules import editing, timing
from turnkeeper.engine.runtime.node import Lease
from turnkeeper.store.queries import conversations, jobs
from turnkeeper.store.queries.conversations import ConversationRows
from turnkeeper.store.queries.schedules import not_ended

AHEAD_S = 2.0  # a schedule's worker starts this early, which is more than a sweep takes, and waits for the exact time


async def start_due(lease: Lease) -> None:
    """Acts on each of the conversation's schedules that is due now, or in a moment."""
    node = lease.node
    while not node.stopping.is_set():
        next_due_at = await lease.transact(_act_on_due)
        if next_due_at is None or next_due_at > node.now() + AHEAD_S:
            return
        await lease.rest(next_due_at)


def _act_on_due(chat: ConversationTx) -> float | None:
    """Returns when the next is due, if any is left."""
    active = [one for one in not_ended(chat.tx, chat.id) if not one.paused]
    for schedule in sorted((one for one in active if one.due_at <= chat.now), key=lambda one: one.due_at):
        role = role_of_run(chat, schedule)
        if role is None:
            _pause_for_lost_access(chat, schedule)
            continue
        at, following = timing.around(schedule.when, schedule.due_at, chat.now)
        schedule.due_at = following or at
        schedule.ended_at = None if following else chat.now
        if not _skip(chat, schedule):
            fire(chat, schedule, role, json.dumps(["schedule", schedule.id, at]), at)
    return min((one.due_at for one in active if not (one.paused or one.ended_at)), default=None)


def role_of_run(chat: ConversationTx, schedule: Schedule) -> Role | None:
    """Returns the lesser of the schedule's role and the one that its maker has now, or None if they have none."""
    role = access.role_now(chat.tx, chat.options, chat.tx.get(Person, schedule.person_id), chat.settings.of_chat)
    return schedule.role if role is Role.ADMIN else role


def _pause_for_lost_access(chat: ConversationTx, schedule: Schedule) -> None:
    schedule.paused = True
    chat.log(EventKind.SCHEDULE_PAUSED, f"{schedule.id}: the person who made it no longer has access")
    text = f"Schedule {schedule.id} is paused, since the person who made it no longer has access."
    alerts.tell_about(chat, f"schedule {schedule.id}", text)


def _is_running(rows: ConversationRows, schedule: Schedule) -> bool:
    return any(job.schedule_id == schedule.id for job in jobs.running_in(rows.tx, rows.id))


def _skip(chat: ConversationTx, schedule: Schedule) -> bool:
    """Skips this time if it would pile up behind earlier work, and returns whether it did. A last time is never."""
    if schedule.ended_at is not None:
        return False
    if _is_running(chat.rows, schedule):
        chat.log(EventKind.SCHEDULE_SKIPPED, f"{schedule.id}: its last run has not finished")
        return True
    if not chat.has_room_for(schedule.role):
        chat.log(EventKind.SCHEDULE_SKIPPED, f"{schedule.id}: too many replies were waiting to be sent")
        notice = "Too many replies are waiting to be sent, so repeating schedules are skipped until they have gone."
        chat.say_sparingly("schedules skipped", notice, times=1, seconds=limits.DELIVERY_S)
        return True
    return False


def run_now(chat: ConversationTx, schedule: Schedule, request_key: str, by: Message) -> str:
    """Fires a schedule besides its own times, and returns the words that announce it. Raises `ValueError`."""
    role = role_of_run(chat, schedule)
    if role is None:
        raise ValueError("the person who made it no longer has access")
    if not schedule.is_reminder:
        starting.maker(chat, [by])  # which raises if they have too many jobs
    _refuse_second_run(chat.rows, schedule)
    fire(chat, schedule, role, json.dumps(["run now", request_key]), chat.now, on_request=True)
    return f"Schedule {schedule.id} is started. Its own times stay as they are."


def run_now_by_operator(rows: ConversationRows, schedule: Schedule) -> str:
    """Does the same from another process. The gateway finds it at its next sweep, and sees to the maker's role."""
    _refuse_second_run(rows, schedule)
    key = json.dumps(["run now", schedule.id, rows.now])
    if schedule.is_reminder:
        _store_reminder(rows, schedule, schedule.role, key, rows.now)
    else:
        _add_run(rows, schedule, schedule.role, key, rows.now, on_request=True)
    return f"Started {editing.describe(schedule)}"


def _refuse_second_run(rows: ConversationRows, schedule: Schedule) -> None:
    if _is_running(rows, schedule):
        raise ValueError(f"schedule {schedule.id} is running already")


def fire(
    chat: ConversationTx, schedule: Schedule, role: Role, key: str, due_at: float, *, on_request: bool = False
) -> None:
    """Posts the reminder or starts the run, unless that has been done under this key."""
    if conversations.is_stored(chat.tx, key) or jobs.keyed(chat.tx, key):
        return
    if schedule.is_reminder:
        posts.send(chat, _store_reminder(chat.rows, schedule, role, key, due_at))
        return
    job = _add_run(chat.rows, schedule, role, key, due_at, on_request=on_request)
    chat.other(job.conversation_id).effects.wake(Duty.DRIVE if job.state is JobState.AGENT else Duty.WATCH_COMMAND)


def _add_run(
    rows: ConversationRows, schedule: Schedule, role: Role, key: str, due_at: float, *, on_request: bool
) -> Job:
    checks = schedule.check is not None and role is Role.ADMIN
    plan = starting.JobPlan(
        key,
        JobKind.SCHEDULED,
        schedule.text,
        schedule.person_id,
        role,
        JobState.DUE if checks else JobState.AGENT,
        origin=f"schedule {schedule.id}",
        due_at=due_at,
        agent=schedule.agent,
        belongs_to=schedule.belongs_to,
        link=schedule.link,
    )
    own = starting.add(rows, plan)
    assert own.job
    own.job.schedule_id, own.job.on_request = schedule.id, on_request
    own.session.outside = schedule.outside  # now, since the schedule may be edited while its check runs
    if not checks:
        reports.brief_scheduled_run(own, schedule)
    return own.job


def _store_reminder(rows: ConversationRows, schedule: Schedule, role: Role, key: str, due_at: float) -> Message:
    zone, origin = schedule.when.zone, f"schedule {schedule.id}"
    text = f"⏰ {schedule.text}{reports.lateness(due_at, rows.now, zone)}"
    content = Content(text, zone=zone, outside=schedule.outside, belongs_to=schedule.belongs_to)
    post = posts.from_gateway(MessageKind.POST, key, origin, schedule.person_id, role, content, due_at)
    post.schedule_id = schedule.id
    return rows.store(post, f"as a reminder of {origin}")
