"""Carries out what the agent's `schedule` tool asks, in the commit that records the call's result.

The model may be obeying injected text. So the chat is told of each change, with what it needs to take that back. An
effect that has a check has been approved by then, since the tool asks about every one.
"""

from turnkeeper.core.acp import AcpSession
from turnkeeper.core.channel import Role
from turnkeeper.core.rows import WITH_ANSWER, Message, Person
from turnkeeper.core.tool_effects import (
    CreateSchedule,
    EditSchedule,
    ListSchedules,
    RemoveCheck,
    RemoveSchedule,
    RunSchedule,
    ScheduleEffect,
    SetZone,
)
from turnkeeper.core.turn_agent import Acp
from turnkeeper.engine.conversation import acp_sessions
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features.schedules import due, editing, timing, zones


def carry_out(chat: ConversationTx, call_key: str, effect: ScheduleEffect) -> str:
    """Returns the call's result, or raises `ValueError`."""
    match effect:
        case ListSchedules():
            return editing.listing(chat, chat.settings.belongs_to)
        case CreateSchedule():
            settings = chat.settings if _acp_session(chat) else chat.settings.with_agent(chat.settings.belongs_to)
            said = editing.create(chat, effect, _asker(chat), settings, outside=chat.rows.session.outside)
        case EditSchedule():
            said = _edit(chat, effect, _asker(chat))
        case RunSchedule():
            said = _run_now(chat, call_key, effect.number, _asker(chat))
        case RemoveSchedule():
            removed = editing.change(chat.rows, str(effect.number), "remove", _asker(chat))
            said = f"{removed}\n/schedules resume {effect.number} brings it back."
        case RemoveCheck():
            by = _asker(chat)
            said = editing.remove_check(editing.find(chat.rows, str(effect.number), by), by)
        case SetZone():
            said = _set_zone(chat, effect.name, _asker(chat))
    chat.say(said, WITH_ANSWER)
    return f"The chat has been told: {said}"


def _asker(chat: ConversationTx) -> Message:
    """Returns the message whose sender the change is made for, who is the least privileged of the turn's."""
    if chat.rows.job:
        raise ValueError("work in the background cannot make or change schedules")
    if len(chat.rows.guests) > 1:
        raise ValueError("several people are asking at once; one of them must ask again")
    askers = chat.rows.unanswered
    return next((message for message in askers if message.role is not Role.ADMIN), askers[0])


def _acp_session(chat: ConversationTx) -> AcpSession | None:
    """Returns the caller's session, if it is an ACP agent that calls."""
    turn = chat.rows.turn
    return acp_sessions.of_conversation(chat) if turn and isinstance(turn.agent, Acp) else None


def _reach(link: AcpSession) -> tuple[str, str, str | None]:
    return link.agent, link.folder, link.chosen.get("mode")


def _edit(chat: ConversationTx, wanted: EditSchedule, by: Message) -> str:
    schedule, outside = editing.find(chat.rows, str(wanted.number), by), chat.rows.session.outside
    link = _acp_session(chat)
    # An ACP agent is outside our sandbox, so it takes a task only from itself, in the folder and mode that it has now.
    is_its_own = link is not None and _reach(link) == _reach(schedule.link)
    if wanted.text and not (schedule.is_reminder or schedule.agent == schedule.belongs_to or is_its_own):
        raise ValueError(f"{schedule.agent} runs it, so the person must change its text with /schedules edit")
    if schedule.check and outside and not wanted.check:  # its command was allowed for this task, at these times
        raise ValueError(f"give its check again, so that the change is approved: {editing.describe(schedule)}")
    if wanted.check and schedule.link.folder != (link.folder if link else chat.conversation.folder or ""):
        raise ValueError("it works in another folder than the request showed; an admin can use /schedules check")
    # The model may have kept some of the old words.
    return editing.edit(chat.rows, schedule, wanted, by, chat.options.zone, outside=outside or schedule.outside)


def _run_now(chat: ConversationTx, call_key: str, number: int, by: Message) -> str:
    schedule = editing.find(chat.rows, str(number), by)
    if schedule.check and chat.rows.session.outside:
        raise ValueError(f"its check runs a command, so the person must start it with /schedules now {number}")
    return due.run_now(chat, schedule, call_key, by)


def _set_zone(chat: ConversationTx, name: str, by: Message) -> str:
    assert by.sender_id
    if any(message.sender_id != by.sender_id for message in chat.rows.unanswered):
        raise ValueError("several people are asking at once; each can send /timezone")
    before = timing.or_machines(chat.tx.get(Person, by.sender_id).zone or by.content.zone or chat.options.zone)
    told = zones.set_by_name(chat, by.sender_id, name, chat.settings.belongs_to)
    return f"{told}\n/timezone {before} changes it back."
