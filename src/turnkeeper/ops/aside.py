"""Carries out `turnkeeper aside`, for the updates that could not be translated or admitted."""

from turnkeeper.app import storage
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import count, one_line, printable
from turnkeeper.engine.commands.aside import NOTHING, chosen, describe
from turnkeeper.engine.gateway import OperatorGateway


def list_all() -> None:
    with storage.open_store() as store:
        updates = OperatorGateway(store).all_set_aside()
    for update in updates:
        print(printable(describe(update, one_line(update.cause, 200))))
    if not updates:
        print(NOTHING)


def show(number: int) -> None:
    with storage.open_store() as store:
        update = OperatorGateway(store).set_aside(number)
    if update is None:
        raise _not_found(number)
    print(printable(describe(update, update.cause)))
    print(printable(update.data.decode(errors="replace")))


def replay(which: str) -> None:
    number = _number(which)
    with storage.open_store() as store:
        found = OperatorGateway(store).replay_set_aside(number)
        when = "now" if storage.is_serving(store) else "when the gateway next runs"
    if found:
        print(f"{count(found, 'update')} will be replayed {when}. One that fails again stays in the list.")
    else:
        _report_none_found(number)


def drop(which: str) -> None:
    number = _number(which)
    with storage.open_store() as store:
        found = OperatorGateway(store).drop_set_aside(number)
    if found:
        print(f"Dropped {count(found, 'update')}.")
    else:
        _report_none_found(number)


def _number(which: str) -> int | None:
    """Returns the number that was named, or None for "all"."""
    try:
        return chosen(which)
    except ValueError:
        raise SetupError(f"Name a number from `turnkeeper aside list`, or all, not {which!r}.") from None


def _report_none_found(number: int | None) -> None:
    """Fails if one update was named. An empty list is no failure."""
    if number is not None:
        raise _not_found(number)
    print(NOTHING)


def _not_found(number: int) -> SetupError:
    return SetupError(f"Nothing is set aside as number {number}. See `turnkeeper aside list`.")
