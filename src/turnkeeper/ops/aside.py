"""`turnkeeper aside`: the updates that could not be translated or admitted."""

from functools import partial

from turnkeeper.app import storage
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import count, one_line, printable
from turnkeeper.engine.commands import aside as aside_command
from turnkeeper.store.queries import aside
from turnkeeper.store.queries.accounts import SET_ASIDE_KEPT


def list_all() -> None:
    with storage.open_store() as store:
        updates, _ = store.run_now(partial(aside.latest, limit=SET_ASIDE_KEPT))
    for update in updates:
        print(printable(aside_command.describe(update, one_line(update.cause, 200))))
    if not updates:
        print(aside_command.NOTHING)


def show(number: int) -> None:
    with storage.open_store() as store:
        update = store.run_now(partial(aside.numbered, number=number))
    if update is None:
        raise _not_found(number)
    print(printable(aside_command.describe(update, update.cause)))
    print(printable(update.data.decode(errors="replace")))


def change(which: str, *, replay: bool) -> None:
    try:
        number = aside_command.chosen(which)
    except ValueError:
        raise SetupError(f"Name a number from `turnkeeper aside list`, or all, not {which!r}.") from None
    with storage.open_store() as store:
        found = store.run_now(partial(aside.mark_for_replay if replay else aside.drop, number=number))
        serving = storage.is_serving(store)
    if not found and number is not None:
        raise _not_found(number)
    if not found:
        print(aside_command.NOTHING)
    elif replay:
        when = "now" if serving else "when the gateway next runs"
        print(f"{count(found, 'update')} will be replayed {when}. One that fails again stays in the list.")
    else:
        print(f"Dropped {count(found, 'update')}.")


def _not_found(number: int) -> SetupError:
    return SetupError(f"Nothing is set aside as number {number}. See `turnkeeper aside list`.")
