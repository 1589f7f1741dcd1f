"""Gives a conversation its title, which is the start of the first message that says what it is about.

No model is asked. A web chat's title is stored once it has a good one, so that it can be searched for and changed.
"""

import re
from math import inf

from turnkeeper.core.channel import WEB
from turnkeeper.core.rows import Message, MessageKind
from turnkeeper.core.states import State
from turnkeeper.core.text import capitalised, one_line
from turnkeeper.store.queries import browse
from turnkeeper.store.queries.conversations import ConversationRows

CHARS = 60
LOOKED_AT = 10  # of the first messages

_BRANCH = "Branch: "
_GREETINGS = "hi hello hey hiya howdy yo hallo hola bonjour salut ciao olá привет 你好 こんにちは".split()  # noqa: SIM905
_SMALL_TALK = frozenset(_GREETINGS) | frozenset(
    """
    good morning afternoon evening there again bot turnkeeper ok okay yes no thanks thank please test testing ping
    how are you u is it going doing today what s up anyone here can could help me i have need a quick question some
    """.split()  # noqa: SIM905
)
_GREETING = re.compile(rf"(?:(?:{'|'.join(_GREETINGS)})(?: there)?|good (?:morning|afternoon|evening))[,!.]+\s+", re.I)
_MARKUP = re.compile(r"^(?:```\w*$|#{1,6} |> )", re.MULTILINE)
_TASK = re.compile(r"/background\s+(.+)", re.DOTALL)


def of(rows: ConversationRows) -> str:
    """Returns the title. Small talk serves only until something better follows, and a chat of commands has none."""
    if rows.job:
        return capitalised(rows.job.label)
    if rows.conversation.title:
        return rows.conversation.title
    candidates = _candidates(rows)
    return next(filter(_is_telling, candidates), candidates[0] if candidates else "")


def settle(rows: ConversationRows, taken: Message) -> None:
    """Stores a web chat's title, if it has none and this message, which can no longer be edited, allows a good one."""
    conversation = rows.conversation
    if conversation.channel == WEB and not (conversation.title or rows.job) and _is_telling(own := _from(taken)):
        earlier = _candidates(rows, before=taken.number) if taken.number > 1 else []
        conversation.title = next(filter(_is_telling, earlier), own)


def for_branch(source: ConversationRows) -> str:
    """Returns a title that tells a branch from its chat, or nothing if the chat has no good one to pass on."""
    title = of(source).removeprefix(_BRANCH)
    return one_line(_BRANCH + title, CHARS) if _is_telling(title) else ""


def _candidates(rows: ConversationRows, before: float = inf) -> list[str]:
    first = browse.first_from_people(rows.tx, rows.id, LOOKED_AT)
    return [title for message in first if message.number < before and (title := _from(message))]


def _from(message: Message) -> str:
    """Returns the title that the message would give, if any."""
    if message.state is State.WITHDRAWN or not message.sender_name:  # one without a sender has been erased
        return ""
    text = message.content.text[: 20 * CHARS].strip()
    if message.kind is MessageKind.COMMAND:
        return one_line(task[1], CHARS) if (task := _TASK.match(text)) else ""
    if greeting := _GREETING.match(text):
        text = text[greeting.end() :]
    files = " ".join(file.name for file in message.content.attachments)
    return one_line(_MARKUP.sub("", text), CHARS) or one_line(files, CHARS)


def _is_telling(title: str) -> bool:
    return not _SMALL_TALK.issuperset(re.findall(r"\w+", title.casefold()))
