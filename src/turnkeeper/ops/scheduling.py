"""`turnkeeper schedules`. A running `serve` notices the rows within a second."""

import time

from turnkeeper.app import storage
from turnkeeper.config import acp_agents
from turnkeeper.config.settings import Settings
from turnkeeper.core.errors import SetupError
from turnkeeper.core.rows import Person
from turnkeeper.core.text import printable
from turnkeeper.core.tool_effects import CreateSchedule
from turnkeeper.engine.features.schedules import editing
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import browse, conversations
from turnkeeper.store.queries.schedules import living


def show() -> None:
    with storage.open_store() as store:
        lines = [f"{editing.describe(one)} [conversation {one.conversation_id}]" for one in store.run_now(living)]
    print("\n".join(map(printable, lines)) or "There are no schedules.")


def add(settings: Settings, conversation_id: int, when: str, text: str, *, reminder: bool) -> None:
    def operation(tx: Transaction) -> str:
        conversation = browse.conversation(tx, conversation_id)
        rows = (
            conversations.ConversationRows(tx, conversation, time.time())
            if conversation and conversation.channel != "api"
            else None
        )
        if not (rows and (by := rows.past.last_from_admin()) and by.sender_id):
            raise SetupError(
                f"There is no chat {conversation_id} where an admin has written. See `turnkeeper sessions`."
            )
        agent = rows.conversation.agent or acp_agents.default(settings)
        zone = tx.get(Person, by.sender_id).zone or settings.turnkeeper_timezone
        try:
            schedule = editing.add(rows, CreateSchedule(when, text, reminder), by, agent, zone)
        except ValueError as error:
            raise SetupError(f"That cannot be scheduled: {error}") from None
        if rows.conversation.session_id:
            schedule.link = rows.session.link.afresh()
        return editing.describe(schedule)

    with storage.open_store() as store:
        print(printable(store.run_now(operation)))


def change(number: int, how: str) -> None:
    def operation(tx: Transaction) -> str:
        for schedule in living(tx):
            if schedule.id == number:
                rows = conversations.ConversationRows(tx, conversations.lock(tx, schedule.conversation_id), time.time())
                return editing.change(rows, str(number), how, None)
        raise SetupError(f"There is no schedule {number}. See `turnkeeper schedules list`.")

    with storage.open_store() as store:
        print(printable(store.run_now(operation)))
