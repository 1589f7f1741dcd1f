"""/aside, by which an admin lists, replays or drops the updates that were set aside."""

from turnkeeper.core.commands import Right
from turnkeeper.core.rows import Message, SetAside
from turnkeeper.core.text import count, moment, one_line
from turnkeeper.engine.commands.declaration import ChatCommand
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.store.queries import aside

LISTED = 20
NOTHING = "Nothing is set aside."


def _aside(chat: ConversationTx, message: Message, argument: str) -> str:
    if not chat.conversation.private:
        return "Send /aside in a private chat, since it tells of other people's messages."
    if not argument:
        return _listing(chat, message.content.zone)
    action, _, which = argument.lower().partition(" ")
    try:
        number = chosen(which)
    except ValueError:
        action = ""
    if action not in ("replay", "drop"):
        return "Send /aside replay or /aside drop, with a number from /aside or with all."
    found = aside.mark_for_replay(chat.tx, number) if action == "replay" else aside.drop(chat.tx, number)
    if not found:
        return NOTHING if number is None else f"Nothing is set aside as number {number}."
    return f"{'Replaying' if action == 'replay' else 'Dropped'} {count(found, 'update')}."


ASIDE = ChatCommand("aside", "List or replay messages that could not be read", _aside, right=Right.ADMIN)


def chosen(word: str) -> int | None:
    """Returns the number, or None for "all". Raises `ValueError` for any other word."""
    word = word.strip()
    if word != "all" and not (word.isdecimal() and len(word) < 10):
        raise ValueError(word)
    return None if word == "all" else int(word)


def kind_of(cause: str) -> str:
    """Returns the name of the exception. Its text may quote the message, so no chat is shown that."""
    return one_line(cause.partition("(")[0], 60)


def describe(update: SetAside, cause: str, zone: str = "") -> str:
    source = f"{update.channel}:{one_line(update.sender, 40)}" if update.sender else update.channel
    waits = " (waiting to be replayed)" if update.replay else ""
    return f"{update.id}. {moment(update.at, zone)}, from {source}: {cause}{waits}"


def _listing(chat: ConversationTx, zone: str) -> str:
    updates, total = aside.latest(chat.tx, LISTED)
    if not updates:
        return NOTHING
    lines = [f"{total - len(updates)} earlier ones are in `turnkeeper aside list`."] if total > len(updates) else []
    lines += [describe(update, kind_of(update.cause), zone) for update in updates]
    return "\n".join([*lines, "Send /aside replay or /aside drop, with a number or with all."])
