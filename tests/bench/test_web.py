"""How fast a long chat opens in Chromium. It prints figures, and judges none."""

import statistics
import time

import pytest

from tests.server.page.visitor import visit
from turnkeeper.app import storage
from turnkeeper.channels.web import MARKDOWN, Web
from turnkeeper.core.channel import Chunk, Content, Role
from turnkeeper.core.events import EventKind
from turnkeeper.core.record import Response, UserEntry
from turnkeeper.core.rows import DeliveryKind, Message, MessageKind, Turn
from turnkeeper.core.states import DeliveryState, Ending, State
from turnkeeper.core.turn_agent import Builtin
from turnkeeper.store.queries import conversations, records
from turnkeeper.store.queries.outbox import Outbox

pytestmark = pytest.mark.bench

MESSAGES = 10_000
ANSWER = "Answer **{0}**, with a list:\n\n- one\n- two\n\n```python\nprint({0})\n```"
SHOWN = f"""
new MutationObserver((_, observer) => {{
  if (![...document.querySelectorAll(".post.answer strong")].some((part) => part.textContent === "{MESSAGES}")) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => (window.shownAt = performance.now())));
}}).observe(document, {{ subtree: true, childList: true }});
"""


def fill(tx):
    """The rows that as many real turns would leave."""
    book = conversations.ConversationRows(
        tx, conversations.find_or_add(tx, Web("web").address("long")), now := time.time()
    )
    ours, session_id = {"conversation_id": book.id}, book.start_session().id
    for number in range(1, MESSAGES + 1):
        book.tx = type(tx)(tx.execute.__self__)  # a transaction keeps every row that it has seen
        book.outbox = Outbox(book.tx, book.conversation, now)
        turn = Turn(**ours, session_id=session_id, initiator_id=None, agent=Builtin("m"), opened_at=now, ended_at=now)
        turn.ending, book.turn = Ending.ANSWERED, turn
        book.tx.add(turn)
        names = dict.fromkeys(("key", "platform_id"), str(number)) | {"reply_to": "", "sender_name": "User"}
        times = {"sent_at": now, "stored_at": now, "number": number, "bundle": number}
        content = Content(f"Question {number}")
        message = Message(
            **ours, **names, **times, kind=MessageKind.TEXT, sender_id=None, role=Role.ADMIN, content=content
        )
        message.turn_id, message.entry, book.inbox = (
            turn.id,
            records.append(book, UserEntry("User", now, content.text)),
            [],
        )
        book.log(State.STORED, message=book.tx.add(message).number)
        book.move(message, State.TAKEN)
        book.log(EventKind.ASKED, "m", turn_id=turn.id)
        records.append(book, Response(ANSWER.format(number)))
        book.move(message, State.ANSWERED)
        book.log(EventKind.ENDED, Ending.ANSWERED, turn_id=turn.id)
        delivery = book.outbox.add(DeliveryKind.ANSWER, Chunk(ANSWER.format(number), MARKDOWN), turn.id)
        delivery.platform_id = f"answer-{number}"
        book.outbox.move(delivery, DeliveryState.SENT)
        book.log(EventKind.DELIVERED, turn_id=turn.id, delivery_id=delivery.id)
        book.tx.flush()
    book.conversation.last_message, book.conversation.active_at = MESSAGES, now


async def test_opening_a_long_chat(process):
    with storage.open_store() as store:
        store.run_now(fill)
    await process.serve()
    async with visit(process.link) as tab:
        await tab.page.context.add_init_script(SHOWN)
        times = []
        for _ in range(11):
            await tab.page.goto("about:blank")
            await tab.page.goto(f"{process.url}/#/chat/long")
            times.append(await (await tab.page.wait_for_function("() => window.shownAt")).json_value())
    print(f"\nThe first opening after a start: {times[0]:.0f} ms")
    print(f"Ten more: median {statistics.median(times[1:]):.0f} ms, worst {max(times[1:]):.0f} ms")
