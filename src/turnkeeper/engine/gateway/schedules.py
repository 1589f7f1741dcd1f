"""The schedules of every chat, as an operator changes them. `Schedules` is that part of the running gateway.

The functions are shared with the gateway of a command. They change only rows, which a sweep then finds on whichever
node serves the chat. They raise `NotFound`, or `ValueError` for what cannot be done.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from turnkeeper.core.rows import Person, Schedule
from turnkeeper.core.shell import CommandLine
from turnkeeper.core.text import capitalised
from turnkeeper.core.tool_effects import CreateSchedule, EditSchedule
from turnkeeper.engine.conversation.options import Options
from turnkeeper.engine.conversation.settings import ConversationSettings
from turnkeeper.engine.features.schedules import due, editing, timing
from turnkeeper.engine.gateway.conflict import Conflict
from turnkeeper.engine.runtime.node import Node
from turnkeeper.engine.views import schedules as view
from turnkeeper.engine.views.lookup import NotFound
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import browse, conversations, schedules
from turnkeeper.store.queries.conversations import ConversationRows

T = TypeVar("T")
ScheduleChange = Literal["pause", "resume", "remove"]


@dataclass(frozen=True)
class ScheduleEdit:
    """What is empty stays as it is."""

    when: str = ""
    text: str = ""
    check: CommandLine | None = None  # one with no text removes the check


def add(
    tx: Transaction, conversation_id: int, wanted: CreateSchedule, options: Options, agent: str, zone: str, now: float
) -> tuple[ConversationRows, Schedule]:
    """Adds a schedule in the name of the admin who last wrote there, for that agent or else the chat's.

    Its time is read in `zone`, or if that is empty in the admin's own.
    """
    no_chat = NotFound(f"There is no chat {conversation_id} where an admin has written.", "conversation")
    conversation = browse.conversation(tx, conversation_id)
    # Nothing can be sent to an OpenAI client later, and a job has nobody in it.
    if conversation is None or conversation.channel == "api" or conversation.job_id:
        raise no_chat
    rows = ConversationRows(tx, conversation, now)
    by = rows.past.last_from_admin()
    if by is None or by.sender_id is None:
        raise no_chat
    of_chat = ConversationSettings(options, conversation, tx=tx)
    settings = of_chat.with_agent(agent) if agent else of_chat
    when = _read_in(zone, wanted.when, tx.get(Person, by.sender_id))
    schedule = editing.add(rows, replace(wanted, when=when), by, settings, zone)
    if conversation.session_id and (settings.agent, settings.belongs_to) == (of_chat.agent, of_chat.belongs_to):
        schedule.link = rows.session.link.afresh()
    return rows, schedule


def locked(tx: Transaction, number: int, now: float, *, or_removed: bool = False) -> tuple[ConversationRows, Schedule]:
    """Returns the schedule with that number, and its chat."""
    missing = NotFound(f"There is no schedule {number}.", "id")
    if (conversation_id := schedules.conversation_of(tx, number)) is None:
        raise missing
    rows = ConversationRows(tx, conversations.lock(tx, conversation_id), now)
    try:
        return rows, editing.find(rows, str(number), None, or_removed=or_removed)
    except ValueError:
        raise missing from None


def _read_in(zone: str, when: str, maker: Person) -> str:
    """Returns the words with that zone named, if they would otherwise be read in another that the maker has set."""
    return timing.with_zone(when, zone) if zone and maker.zone not in ("", zone) else when


class Schedules:
    """A change returns the words that announce it, or raises `Conflict`. `zone` is that of whoever types a time."""

    def __init__(self, node: Node) -> None:
        self._node = node

    async def all(self) -> list[view.ScheduleSummary]:
        node = self._node
        return await node.store.submit(lambda tx: view.not_ended(tx, node.options, node.now()))

    async def choices(self) -> view.Choices:
        """Returns the chats and the agents for which one can be made."""
        node = self._node
        channels = [name for name, _ in node.channels if name != "api"]
        return await node.store.submit(lambda tx: view.choices(tx, channels, node.options, node.now()))

    async def add(self, conversation_id: int, wanted: CreateSchedule, agent: str, zone: str) -> str:
        node = self._node
        _, schedule = await self._commit(
            lambda tx: add(tx, conversation_id, wanted, node.options, agent, zone, node.now())
        )
        return f"Schedule {schedule.id} is made.{await self._about_check(schedule)}"

    async def edit(self, number: int, wanted: ScheduleEdit, zone: str) -> str:
        default_zone = zone or self._node.options.zone
        check = wanted.check if wanted.check and wanted.check.text.strip() else None
        removes_check = wanted.check is not None and check is None

        def store(tx: Transaction) -> Schedule:
            rows, schedule = locked(tx, number, self._node.now())
            if removes_check:
                editing.remove_check(schedule, None)
            if wanted.when or wanted.text or not removes_check:
                when = _read_in(zone, wanted.when, tx.get(Person, schedule.person_id))
                edit = EditSchedule(number, when, wanted.text, check)
                # A form starts from the old text, so words from outside may still be in the new one.
                editing.edit(rows, schedule, edit, None, default_zone, outside=schedule.outside)
            return schedule

        edited = await self._commit(store)
        return f"Schedule {number} is changed.{await self._about_check(edited) if check else ''}"

    async def change(self, number: int, how: ScheduleChange) -> str:
        def store(tx: Transaction) -> str:
            rows, _ = locked(tx, number, self._node.now(), or_removed=how == "resume")
            editing.change(rows, str(number), how, None)
            return f"Schedule {number} is {how}d."

        return await self._commit(store)

    async def run_now(self, number: int) -> str:
        await self._commit(lambda tx: due.run_now_by_operator(*locked(tx, number, self._node.now())))
        return f"Schedule {number} is started. Its own times stay as they are."

    async def _about_check(self, schedule: Schedule) -> str:
        """Returns a paragraph on what its check can reach, or nothing if it has none."""
        if schedule.check is None:
            return ""
        warning_about = self._node.options.of(schedule.belongs_to).warning_about
        warning = await asyncio.to_thread(warning_about, schedule.check.text, schedule.link.folder)
        return f"\n\n{editing.announce_check(schedule, warning)}"

    async def _commit(self, change: Callable[[Transaction], T]) -> T:
        try:
            return await self._node.store.submit(change)
        except ValueError as error:
            sentence = capitalised(str(error))
            raise Conflict(sentence if sentence.endswith((".", "?")) else f"{sentence}.") from None
