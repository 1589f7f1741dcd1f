"""Carries out `turnkeeper schedules`. A running `serve` notices a change within a second."""

from turnkeeper.app import storage
from turnkeeper.app.settings import load
from turnkeeper.config import acp_agents
from turnkeeper.core.text import printable
from turnkeeper.core.tool_effects import CreateSchedule
from turnkeeper.engine.gateway import OperatorGateway, ScheduleChange


def show() -> None:
    with storage.open_store() as store:
        lines = OperatorGateway(store).schedules()
    print("\n".join(map(printable, lines)) or "There are no schedules.")


def add(conversation_id: int, when: str, text: str, *, reminder: bool) -> None:
    settings = load()
    with storage.open_store() as store:
        added = OperatorGateway(store).add_schedule(
            conversation_id,
            CreateSchedule(when, text, reminder),
            default_agent=acp_agents.default(settings),
            default_zone=settings.turnkeeper_timezone,
        )
    print(printable(added))


def change(number: int, how: ScheduleChange) -> None:
    with storage.open_store() as store:
        changed = OperatorGateway(store).change_schedule(number, how)
    print(printable(changed))
