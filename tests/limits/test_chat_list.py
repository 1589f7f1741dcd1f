"""The bounds of the page's list of chats."""

from tests.limits.table import bound
from tests.support.loop import now
from turnkeeper.core.record import UserEntry
from turnkeeper.store.queries import conversations, records
from turnkeeper.store.queries.conversations import ConversationRows


async def with_chats(world, count, said="", **fields):
    def add(tx):
        for n in range(count):
            rows = ConversationRows(tx, conversations.find_or_add(tx, world.http.web.address(f"chat{n}")), now())
            vars(rows.conversation).update(fields, active_at=now(), private=True, person_id=1)
            if said:
                rows.start_session("builtin")
                records.append(rows, UserEntry("User", now(), said))

    await world.start(http=True)
    await world.store.submit(add)


@bound("Chats in the page's list")
async def test_many_chats(world, trial):
    await with_chats(world, trial.n)
    listed = await world.http.get("/ui/list")
    assert (len(listed["chats"]), listed["more"]) == (trial.kept, trial.over)


@bound("Unread chats that are listed however old")
async def test_many_unread_chats(world, trial):
    await with_chats(world, trial.n, last_news=1, title="A title")
    listed = await world.http.get("/ui/list")
    assert (len(listed["chats"]), listed["unread"]) == (trial.kept, trial.n)


@bound("Titles that the page's search lists", "Messages that the page's search lists")
async def test_many_hits(world, trial):
    await with_chats(world, trial.n, **{"title" if "Titles" in trial.what else "said": "Ferry"})
    found = await world.http.get("/ui/list/search?q=ferry")
    assert (len(found["hits"]), found["more"]) == (trial.kept, trial.over)


@bound("A chat's title", "A search on the page")
async def test_a_long_text(world, trial):
    await with_chats(world, 1)
    status, text = 400 if trial.over else 200, "x" * trial.n
    if "title" in trial.what:
        answer = await world.http.call("PATCH", "/ui/chats/chat0", status, json={"title": text})
    else:
        answer = await world.http.get(f"/ui/list/search?q={text}", status)
    trial.saw(str(answer))
