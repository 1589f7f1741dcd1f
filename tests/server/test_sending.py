"""`POST /v1/send`, and the names of web chats that could be taken for another chat."""

from tests.support.model import Reply
from tests.support.telegram import ME


async def send(world, status, **fields):
    return await world.http.call("POST", "/v1/send", status, json={"chat": "me", "text": "**Hi**", **fields})


async def test_a_program_sends_to_any_chat_once(world):
    await world.start(http=True, TELEGRAM_ADMINS=ME)
    world.model.play(Reply("It is full."))
    stored = {"chat": f"telegram:{ME}", "conversation": 1, "message": 1, "job": None}
    assert await send(world, 202, id="a") == stored | {"is_new": True}
    assert await send(world, 200, id="a") == stored | {"is_new": False}
    assert (await send(world, 202, text="Look", run=True, input="Disk: 99%"))["job"] == 1
    await world.settle()
    assert world.screen() == ["**Hi**", "Job 1:\n\nIt is full."]
    assert "> Disk: 99%" in world.model.asks[0].text("user")


async def test_each_refusal_names_its_cause(world):
    await world.start(http=True, TELEGRAM_ADMINS=ME)
    await send(world, 202, id="a")
    for status, param, fields in [
        (409, "id", {"id": "a", "text": "Other"}),
        (404, "chat", {"chat": "1"}),
        (400, "text", {"text": " "}),
        (400, "run", {"input": "Without a run"}),
        (400, "files", {"files": [{"name": "a", "data": ""}]}),
    ]:
        assert (await send(world, status, **fields))["error"]["param"] == param
    await world.http.call("POST", "/v1/send", 401, headers={"authorization": ""}, json={"chat": "me", "text": "Hi"})
    assert world.rows("SELECT count(*) FROM messages") == [(1,)]


async def test_another_chats_number_makes_no_web_chat(world):
    await world.start(http=True)
    await world.http.post("Q8", chat="2")  # no conversation has that number yet
    await world.exchange()
    for name in ("1", str(ME)):
        assert "POST /v1/send" in (await world.http.post("Hi", chat=name, status=409))["error"]["message"]
        await world.http.get(f"/v1/conversations/{name}/events", 409)
    await world.http.post("Q9", chat="2")  # and one that exists goes on
    assert world.rows("SELECT channel, chat FROM conversations ORDER BY id") == [("web", "2"), ("telegram", str(ME))]
