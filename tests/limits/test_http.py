"""The bounds of the HTTP server, and of the log."""

import asyncio
import json
import logging
import re
from logging.handlers import BufferingHandler

from tests.limits.table import bound
from tests.support.loop import now
from tests.support.model import Reply, error
from turnkeeper.app.logs import _Counting
from turnkeeper.core.channel import Role
from turnkeeper.core.events import EventKind
from turnkeeper.core.rows import JobKind
from turnkeeper.engine.features.jobs import starting
from turnkeeper.server.markdown import html
from turnkeeper.store.queries import conversations
from turnkeeper.store.queries.conversations import ConversationRows

NATIVE, OPENAI = "/v1/conversations/main/messages", "/v1/chat/completions"


def upload(name="a.txt", data="eA=="):
    return {"name": name, "data": data}


def line(content):
    return {"messages": [{"role": "user", "content": content}]}


def pictures(n):
    return line([{"type": "image_url", "image_url": {"url": "data:image/png;base64,eA=="}}] * n)


# Each request's path, its status past the bound, and its body. A number in a body stands for that many letters.
REQUESTS = {
    "A request's body": lambda n: [(OPENAI, 413, line("Q1") | {"ignored": n - 100})],
    "A message's text": lambda n: [(NATIVE, 400, {"text": n}), (OPENAI, 413, line(n))],
    "A message's files": lambda n: [(NATIVE, 400, {"files": [upload()] * n}), (OPENAI, 413, pictures(n))],
    "A message's files together": lambda n: [(NATIVE, 413, {"files": [upload(data=n // 3 * 4)]})],
    "A conversation's name": lambda n: [(NATIVE.replace("main", "x" * n), 400, {"text": "Q1"})],
    "A message's id": lambda n: [(NATIVE, 400, {"id": n, "text": "Q1"})],
    "A file's name": lambda n: [(NATIVE, 400, {"files": [upload(n)]})],
    "An OpenAI client's history": lambda n: [(OPENAI, 400, {"messages": line("Q1")["messages"] * n})],
}


async def posted(world, path, body, **headers):
    """In pieces, so that the client holds none of it."""
    parts = re.split(r"(?<=: )(\d+)", json.dumps(body))
    sizes = [int(part) + 2 if part.isdigit() else len(part) for part in parts]

    async def pieces():
        for part in parts:
            yield b'"' if part.isdigit() else part.encode()
            for left in range(int(part), 0, -(2**16)) if part.isdigit() else ():
                yield b"A" * min(left, 2**16) + b'"' * (left <= 2**16)

    async with world.http.request("POST", path, {"content-length": str(sum(sizes)), **headers}, data=pieces()) as got:
        return got.status, await got.text()


@bound(*REQUESTS)
async def test_a_large_request(world, trial):
    await world.start(http=True)
    for path, refusal, body in (requests := REQUESTS[trial.what](trial.n)):
        status, text = await posted(world, path, body)
        trial.saw(text)
        assert status in ((refusal,) if trial.over else (200, 202))
        assert len(text) < 1000
    await world.settle()
    assert world.fates() == ["answered"] * len(requests) * (not trial.over)


@bound("An update at Telegram's webhook")
async def test_a_large_update(world, trial):
    await world.start(http=True, TELEGRAM_WEBHOOK_URL="https://chat.example/telegram")
    await world.until(lambda: world.telegram.webhook)
    world.ask()
    update, secret = json.dumps(world.telegram.unconfirmed.pop()), world.telegram.webhook["secret_token"]
    sent = {"headers": {"x-telegram-bot-api-secret-token": secret}, "data": update.ljust(trial.n)}
    trial.saw(await world.http.call("POST", "/telegram", 413 if trial.over else 200, **sent))
    await world.settle()
    assert world.screen() == ["A1"] * (not trial.over)


@bound("A sign-in form")
async def test_a_large_form(world, trial):
    await world.start(http=True)
    trial.saw(await world.http.call("POST", "/signin", 413 if trial.over else 401, data="token=".ljust(trial.n, "x")))


PAGES = {
    "Events in a response": "/v1/conversations/main/events",
    "Messages and posts that the page loads": "/ui/chats/main",
    "Events of a timeline": "/ui/conversations/1/timeline",
}


@bound(*PAGES)
async def test_a_long_conversation(world, trial):
    await world.start(http=True)
    shown = "kind = 'stored' OR delivery_id IS NOT NULL" if "page" in trial.what else "1"
    while world.rows(f"SELECT count(*) FROM events WHERE {shown}")[0][0] < trial.n - 5:
        await world.http.post(world.tag())
        await world.settle()
    page = await world.http.get(PAGES[trial.what])
    ((last,),) = world.rows("SELECT max(number) FROM events")
    given = last - page["first"] + 1 if "timeline" in trial.what else len(page["events"])
    assert bool(page["more"]) == trial.over
    assert trial.kept - 5 <= given <= trial.limit


@bound("Conversations in a list", "Unfinished conversations in the overview")
async def test_many_conversations(world, trial):
    await world.start(http=True)
    world.model.script = lambda _: error(402)
    for n in range(trial.n):
        await world.http.post("Q1", f"chat{n}")
    await world.settle()
    page = await world.http.get("/ui/overview" if "overview" in trial.what else "/ui/conversations")
    assert (len(page["conversations"]), page.get("more", trial.over)) == (trial.kept, trial.over)


@bound("Chats that the page offers for a new schedule")
async def test_many_chats_to_schedule_in(world, trial):
    await world.start(http=True)
    for n in range(trial.n):
        await world.http.post("/status", f"chat{n}")
    assert len((await world.http.get("/ui/schedules/choices"))["chats"]) == trial.kept


@bound("Jobs in a timeline", "Jobs in the overview", "Jobs in `/why`")
async def test_many_jobs(world, trial):
    def add_jobs(tx):
        chat = ConversationRows(tx, conversations.lock(tx, 1), now())
        chat.log(EventKind.JOB_STARTED, turn_id=1)
        for n in range(trial.n):
            starting.add(chat, starting.JobPlan(f"job {n}", JobKind.TASK, "Look", 1, Role.ADMIN)).job.turn_id = 1

    await world.start(http=True, sweep_s=1000)  # so that nothing finds the jobs and runs them
    await world.http.post("Q1")
    await world.settle()
    await world.store.submit(add_jobs)
    if "why" in trial.what:
        trial.saw(told := (await world.http.get("/ui/conversations/1/why/1"))["text"])
        assert told.count("\nJob ") == trial.kept
    else:
        page = await world.http.get("/ui/overview" if "overview" in trial.what else "/ui/conversations/1/timeline")
        assert len(page["jobs"]) == trial.kept


@bound("A reader that takes nothing")
async def test_a_stuck_reader(world, trial, caplog):
    await world.start(http=True)
    world.model.script = lambda ask: Reply([f"{ask.answer} " + "x" * 300_000])
    path = "/v1/conversations/main/events"
    async with world.http.request("GET", path, {"accept": "text/event-stream"}):
        began = now()
        for _ in range(6):
            await world.http.post(world.tag())
            await world.settle()
        await asyncio.sleep(began + trial.n - now())
        trial.saw(caplog.text)
    assert len(re.findall(r"\bA\d x", str(await world.http.get(path)))) == 6


@bound("A wait for the store in `/readyz`")
async def test_a_slow_store(world, trial, monkeypatch):
    await world.start(http=True, sweep_s=3600)
    await world.settle()
    commit, loop = world._thread._commit, asyncio.get_running_loop()
    monkeypatch.setattr(world._thread, "_commit", lambda *work: loop.call_later(trial.n, commit, *work))
    trial.saw(await world.http.get("/readyz", 503 if trial.over else 200))


@bound("A formatted answer")
def test_long_markdown_on_the_page(trial):
    assert (html("![" * (trial.n // 2)) is None) == trial.over


@bound("A formula on the page")
def test_a_long_formula(trial, monkeypatch):
    monkeypatch.setattr("turnkeeper.server.markdown.FORMATTED_CHARS", 10**6)
    page = html("$" + "x^{" * (trial.n // 4) + "}" * (trial.n // 4) + "$")
    assert ("<math" in page, page.count("x^{")) == (not trial.over, trial.n // 4)


@bound("A bare address on the page")
def test_a_long_address(trial, monkeypatch):
    monkeypatch.setattr("turnkeeper.server.markdown.FORMATTED_CHARS", 10**6)
    address = "https://a.test/".ljust(trial.n, "x")
    page = html(address)
    assert ("<a " in page, address in page) == (not trial.over, True)


@bound("A block of highlighted code")
def test_long_code_on_the_page(trial, monkeypatch):
    monkeypatch.setattr("turnkeeper.server.markdown.FORMATTED_CHARS", 10**6)  # which would be reached first
    page = html("```py\n" + "print(1)\n" * (trial.n // 9))
    assert ("<span" in page, page.count("print")) == (not trial.over, trial.n // 9)


@bound("The same warning in the log")
def test_a_warning_again_and_again(trial):
    trial.figures, counting = trial.figures[1:], _Counting(written := BufferingHandler(10**6))
    for second in range(trial.n):
        counting.emit(logging.makeLogRecord({"msg": "Away", "levelno": logging.WARNING, "created": second}))
    counting.close()
    repeats = [getattr(record, "repeats", 0) for record in written.buffer]
    assert (repeats.count(0), sum(repeats)) == (firsts := 10 if trial.over else 1, trial.n - firsts)
