"""How fast a long chat, a long list of chats and a search show in Chromium. It prints figures, and judges none."""

import statistics
import time
from functools import partial

import pytest

from tests.bench import many_chats
from tests.bench.gauge import Gauged, report, scaled
from tests.server.page.visitor import visit
from turnkeeper.app import storage
from turnkeeper.channels.web import MARKDOWN, Web
from turnkeeper.core.channel import Chunk, Content, Role
from turnkeeper.core.events import EventKind
from turnkeeper.core.record import Response, UserEntry
from turnkeeper.core.rows import DeliveryKind, Message, MessageKind, Turn
from turnkeeper.core.states import DeliveryState, Ending, State
from turnkeeper.core.turn_agent import BUILTIN, Builtin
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

CHATS, TURNS_IN_EACH = scaled(2000), 50
TARGET_MS = 300
TRIES = 10
SEARCHES = {
    "a word that stands once": many_chats.NEEDLE,
    "a rare word": "w19999x",
    "the commonest word": "w0x",
    "three common words": "w0x w1x w2x",
    "a rare word and the commonest": "w19999x w0x",
    "the start of 1,111 words": "w10",
    "a word that is nowhere": "nowhere",
}
LISTED = """
new MutationObserver((_, observer) => {
  if (!document.querySelector("#chats li")) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => (window.shownAt = performance.now())));
}).observe(document, { subtree: true, childList: true });
"""
# Gives the time from the last keystroke until the outcome is painted, and the number of hits.
SEARCH = """async (words) => {
  const [box, found] = [document.getElementById("search"), document.getElementById("found")];
  const type = (text) => Object.assign(box, { value: text }).dispatchEvent(new Event("input"));
  const changed = () => new Promise((done) => new MutationObserver(done).observe(found, { attributes: true }));
  const began = performance.now();
  type(words);
  await changed();
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const outcome = [performance.now() - began, found.querySelectorAll("a").length];
  type("");
  await changed();
  return outcome;
}"""


def fill(tx):
    """The rows that as many real turns would leave."""
    book = conversations.ConversationRows(
        tx, conversations.find_or_add(tx, Web("web").address("long")), now := time.time()
    )
    ours, session_id = {"conversation_id": book.id}, book.start_session(BUILTIN).id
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


def tell(what, times, cpu_s):
    median = statistics.median(times)
    figure = (
        f"median {median:.0f} ms, worst {max(times):.0f} ms, {1000 * cpu_s / len(times):.0f} ms of the gateway's CPU"
    )
    report(what, figure, f"under {TARGET_MS} ms", median < TARGET_MS)


@pytest.mark.real_time
async def test_listing_and_searching_many_chats(folder):
    with storage.open_store() as store:
        store.run_now(partial(many_chats.fill, chats=CHATS, turns_in_each=TURNS_IN_EACH))
    gateway = Gauged(folder, users=[1])
    try:
        await gateway.serve()
        async with visit(gateway.link) as tab:
            print(f"\n{CHATS} chats, with {CHATS * TURNS_IN_EACH} messages and as many answers", end="")
            await measure(gateway, tab.page)
    finally:
        await gateway.close()


async def measure(gateway, page):
    await page.context.add_init_script(LISTED)
    await page.locator("#chats li").first.wait_for()
    times, cpu_before = [], gateway.cpu_s()
    for _ in range(TRIES):
        await page.goto("about:blank")
        await page.goto(gateway.url)
        times.append(await (await page.wait_for_function("() => window.shownAt")).json_value())
    tell("The list opens", times, gateway.cpu_s() - cpu_before)

    for name, words in SEARCHES.items():
        cpu_before = gateway.cpu_s()
        times, hits = zip(*[await page.evaluate(SEARCH, words) for _ in range(TRIES)], strict=True)
        assert bool(hits[0]) == (words != "nowhere")
        tell(f"A search for {name}, with {hits[0]} hits", times, gateway.cpu_s() - cpu_before)
