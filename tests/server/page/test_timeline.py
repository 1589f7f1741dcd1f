"""An answer's formatting, the timeline, the page's one clock and the demo's switches, in a real browser."""

import asyncio
import re
import time
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import expect

from tests.server.page.visitor import open_tab
from tests.support.model import Reply, error
from tests.support.site import TOKEN
from tests.support.world import HTTP_PORT
from turnkeeper.core.text import local

pytestmark = [pytest.mark.long, pytest.mark.real_time, pytest.mark.xdist_group("browser")]

NEW_YORK = "America/New_York"
SETTINGS = {"http": True, "sweep_s": 0.05, "timezone": "UTC", "sandbox": "off", "shell_allow": "sleep *"}
ANSWER = r"""**Options**, from $5 to $10, are at https://a.test/prices and www.a.test.

| Name | Type | Default | Price | What it does |
|---|:-:|---|--:|---|
| time zone | `str | None` | not set | 5 | Sets the clock of each reminder.<br>It follows the browser. |

- [x] Read it
- [ ] Try it

With \(a \ne 0\), the roots of $ax^2 + bx + c$ are:
$$
\begin{aligned} x &= \frac{-b \pm \sqrt{b^2 - 4ac}}{2a} \\
M &= \begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} \end{aligned}
$$"""


@asynccontextmanager
async def visiting(world, browser, **options):
    """Opens the page of the gateway in this process. Its port outlives a restart."""
    listener = await asyncio.get_running_loop().create_server(lambda: world._servers[HTTP_PORT](), "127.0.0.1", 0)
    link = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}/#/chat/main"
    try:
        async with open_tab(browser, link, extra_http_headers={"authorization": f"Bearer {TOKEN}"}, **options) as tab:
            yield tab
    finally:
        listener.close()


async def send(tab, text):
    await tab.input.fill(text)
    await tab.button("Send").click()


async def choose(page, title):
    """Chooses an item of the timeline, and returns its width."""
    item = page.locator(".item", has=page.locator("title", has_text=title)).first
    await item.press("Enter")
    await expect(page.locator(".details h2")).to_contain_text(title)
    return (await item.bounding_box())["width"]


@pytest.mark.slow
async def test_an_answer_is_formatted_and_the_page_has_one_clock(world, browser, size):
    await world.start(**SETTINGS)
    async with visiting(world, browser, timezone_id=NEW_YORK, **size) as tab:
        page = tab.page
        reminder = {"action": "remind", "when": "0 9 * * *", "text": "Tea"}
        world.model.play(Reply(calls=[("schedule", reminder)]), Reply(ANSWER))
        await send(tab, "Q1")
        answer = tab.answers.locator(".prose")
        await expect(answer.locator("p").first).to_contain_text("Options, from $5 to $10, are at")
        await expect(answer.get_by_role("link")).to_have_text(["https://a.test/prices", "www.a.test"])
        await expect(answer.locator("td code")).to_have_text("str | None")
        await expect(answer.locator("td").nth(3)).to_have_css("text-align", "right")
        await expect(answer.locator("td br")).to_have_count(1)
        await expect(answer.get_by_role("checkbox", checked=True, disabled=True)).to_have_count(1)
        await expect(answer.locator("math")).to_have_count(3)
        above, below = [await answer.locator("mfrac > *").nth(part).bounding_box() for part in (0, 1)]
        assert above["y"] + above["height"] <= below["y"]
        assert (await answer.locator("td").last.bounding_box())["width"] >= 150
        assert await answer.evaluate("prose => prose.getBoundingClientRect().right <= innerWidth")
        scrolls = await answer.locator("table").evaluate("table => table.scrollWidth > table.clientWidth")
        assert scrolls or not size.get("is_mobile")

        ((due_at,),) = world.rows("SELECT due_at FROM schedules")
        assert local(due_at, NEW_YORK).hour == 9
        await expect(page.locator(".zone")).to_be_hidden()
        await send(tab, "/timezone Asia/Tokyo")
        await expect(page.locator(".zone")).to_contain_text("Reminders follow Asia/Tokyo")

        await tab.button("Timeline").click()
        await choose(page, "Work on an answer, answered")
        ((opened_at,),) = world.rows("SELECT opened_at FROM turns")
        began = f"{local(opened_at, NEW_YORK):%H:%M}:"
        await expect(page.locator(".details")).to_contain_text(f"At {began}")
        await expect(page.locator(".details .step", has_text="Work on the answer began")).to_contain_text(began)


@pytest.mark.slow
async def test_the_timeline_tells_of_a_failed_tool_a_retry_and_a_crash(world, browser, size, monkeypatch):
    ahead = [0]
    monkeypatch.setattr("tests.support.world.now", lambda: time.time() + ahead[0])
    monkeypatch.setattr("turnkeeper.engine.runtime.signs_of_life.SHORTEST_PAUSE_S", 0)
    await world.start(**SETTINGS)
    world.model.play(
        Reply(calls=[("read_file", {"path": "<b>lost.md"})]),
        error(401, "Incorrect API key provided", "invalid_api_key"),
        Reply(calls=[("shell", {"command": "sleep 600"})]),
    )
    await world.http.post("Q1")
    async with visiting(world, browser, **size) as tab:
        page = tab.page
        details = page.locator(".details")
        await page.evaluate("location.hash = '#/timeline/1'")
        await expect(page.locator(".stuck")).to_contain_text("Incorrect API key")
        await choose(page, 'Tool: read_file path="<b>lost.md" (failed)')
        await expect(details.locator(".plain")).to_have_text(world.model.asks[1].results[0])

        await tab.button("Retry").click()
        await world.until(lambda: world.rows("SELECT 1 FROM events WHERE detail LIKE 'shell %'"))
        ahead[0] += 3
        later = time.time() + ahead[0]
        await world.until(lambda: world.rows(f"SELECT 1 FROM conversations WHERE alive_at >= {later}"))
        address = page.url
        await page.goto("about:blank")  # the port stays open here, and the dead gateway would never answer
        await world.end()
        ahead[0] += 33
        await world.start(**SETTINGS)
        await page.goto(address)

        await choose(page, "Work on an answer, answered")
        await expect(tab.button("Retry")).to_have_count(0)
        await choose(page, "Work on an answer, kept for another try")
        await expect(details.locator(".plain")).to_contain_text("Incorrect API key")
        await expect(details.locator(".account")).to_contain_text('Message 1 ("Q1")')
        downtime = await choose(page, "The gateway was down")
        assert await choose(page, 'Tool: shell command="sleep 600" (outcome unknown)') < downtime


@pytest.mark.slow
async def test_the_demos_switches_show_what_holds_in_each_chat(process, browser, size, tmp_path):
    await process.serve("demo", TMPDIR=str(tmp_path))
    async with open_tab(browser, process.link, **size) as tab:
        page = tab.page
        on = page.get_by_role("switch", checked=True)
        await page.get_by_role("switch", name="Slow start").click()
        await expect(on).to_have_text(["Slow start"])
        first = page.url

        await page.evaluate("location.hash = '#/new'")
        await expect(tab.bubbles).to_have_count(0)
        await page.get_by_role("switch", name="Outage").click()
        await expect(on).to_have_text(["Outage"])
        await page.goto(first)
        await expect(on).to_have_text(["Slow start"])

        await page.get_by_role("switch", name="Outage").click()
        await expect(on).to_have_text(["Outage"])
        await send(tab, "Hello")
        await expect(tab.status).to_contain_text(re.compile("Retrying.*scripted model is down"))
