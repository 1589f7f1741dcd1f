"""`turnkeeper sessions` and `turnkeeper why`: the overview and a message's account, in a terminal."""

import time

from turnkeeper.app import storage
from turnkeeper.core.chat_settings import SettingsByChat
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import as_json, count, local, one_line, printable
from turnkeeper.engine.features import why
from turnkeeper.engine.views import status
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import browse
from turnkeeper.store.queries.conversations import ConversationRows


def sessions(limit: int, *, json: bool) -> None:
    def read(tx: Transaction) -> list[status.Summary]:
        found = {one.id: one for one in (*browse.unfinished(tx, limit), *browse.latest(tx, limit))}
        return [status.summary(tx, one, time.time(), SettingsByChat()) for one in found.values()][:limit]

    with storage.open_store() as store:
        summaries, serving = store.run_now(read), storage.is_serving(store)
    if json:
        fields = ("activity", "until", "cause", "waiting", "parked", "undeliverable")
        print(
            as_json([vars(one) | {"status": {name: getattr(one.status, name) for name in fields}} for one in summaries])
        )
        return
    for one in summaries:
        where = f"{one.channel}:{one_line(one.chat, 16)}"
        print(
            printable(
                f"{one.id:>5}  {local(one.active_at):%Y-%m-%d %H:%M}  {where:<25}  {_state(one.status)}  {one.title}"
            )
        )
    if any(one.status.running for one in summaries) and not serving:
        print("`turnkeeper serve` is not running. Its open turns are paused, and go on at its next start.")
    if not summaries:
        print("There are no conversations yet.")


def _state(now: status.Status) -> str:
    counts = {"waiting": now.waiting, "parked": now.parked, "undeliverable": now.undeliverable}
    said = [now.text] if now.running else []
    said += [f"{count(number, 'message')} {state}" for state, number in counts.items() if number]
    return f"[{', '.join(said) or 'idle'}{': ' * bool(now.cause)}{one_line(now.cause, 100)}]"


def account(conversation_id: int | None, number: int | None, *, json: bool) -> None:
    def read(tx: Transaction) -> str:
        latest = next(iter(browse.latest(tx, 1)), None)
        conversation = latest if conversation_id is None else browse.conversation(tx, conversation_id)
        if conversation is None:
            raise SetupError("There is no such conversation. `turnkeeper sessions` lists them.")
        rows = ConversationRows(tx, conversation, time.time())
        message = rows.past.last_text() if number is None else rows.past.message_numbered(number)
        if message is None:
            raise SetupError(f"There is no such message. Conversation {rows.id} has {conversation.last_message}.")
        told = why.account(rows, message)
        if not json:
            return "\n".join(map(printable, told.splitlines()))
        events = [
            {"at": e.at, "kind": e.kind, "detail": e.detail, "turn": e.turn_id} for e in rows.past.history_of(message)
        ]
        about = {"conversation": rows.id, "number": message.number, "text": message.content.text}
        return as_json(about | {"state": message.state, "account": told, "events": events})

    with storage.open_store() as store:
        print(store.run_now(read))
