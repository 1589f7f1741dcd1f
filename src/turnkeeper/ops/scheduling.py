"""Carries out `turnkeeper schedules`. A running `serve` notices a change within a second."""

from functools import partial

from turnkeeper.app import pushing, storage
from turnkeeper.app.settings import load
from turnkeeper.core.errors import SetupError
from turnkeeper.core.shell import CommandLine
from turnkeeper.core.text import printable
from turnkeeper.core.tool_effects import CreateSchedule, EditSchedule
from turnkeeper.engine.gateway import OperatorGateway, ScheduleChange


def show() -> None:
    with storage.open_store() as store:
        lines = OperatorGateway(store).schedules()
    print("\n".join(map(printable, lines)) or "There are no schedules.")


def add(conversation_id: int, when: str, text: str, *, reminder: bool, agent: str = "") -> None:
    if agent and reminder:
        raise SetupError("A reminder needs no agent. Add --run, or leave --agent out.")
    options = pushing.options(load())
    with storage.open_store() as store:
        added = OperatorGateway(store).add_schedule(
            conversation_id, CreateSchedule(when, text, reminder), options, agent
        )
    _show(added)


def change(number: int, how: ScheduleChange) -> None:
    with storage.open_store() as store:
        changed = OperatorGateway(store).change_schedule(number, how)
    _show(changed)


def edit(number: int, when: str, text: str) -> None:
    zone = load().turnkeeper_timezone
    with storage.open_store() as store:
        edited = OperatorGateway(store).edit_schedule(EditSchedule(number, when, text), default_zone=zone)
    _show(edited)


def run_now(number: int) -> None:
    with storage.open_store() as store:
        started = OperatorGateway(store).run_schedule(number)
    _show(started)


def check(number: int, command: str, *, unconfined: bool, off: bool) -> None:
    from turnkeeper.app.tool_settings import warning_about  # which imports all of the agent's tools

    if off == bool(command):
        raise SetupError("Give either a command or --off.")
    with storage.open_store() as store:
        gateway = OperatorGateway(store)
        if off:
            told = gateway.remove_check(number)
        else:
            told = gateway.set_check(number, CommandLine(command, unconfined), partial(warning_about, load()))
    _show(told)


def _show(text: str) -> None:
    print("\n".join(map(printable, text.split("\n"))))
