"""The transcript in a real browser: branches, tool calls, pictures and files, and the order of what is shown."""

import asyncio
import re
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import expect

from tests.server.page.test_page import dictated
from tests.server.page.visitor import open_tab
from tests.support.model import Reply, write
from tests.support.samples import picture
from tests.support.site import TOKEN
from tests.support.world import HTTP_PORT, KEY

pytestmark = [pytest.mark.long, pytest.mark.real_time, pytest.mark.xdist_group("browser")]

WITHDRAWN = ("Stored", "Waiting", "Withdrawn")
SIGNED_IN = {"extra_http_headers": {"authorization": f"Bearer {TOKEN}"}}


@asynccontextmanager
async def chat_page(world, browser, **options):
    """The chat "main" of a gateway in this process, which keeps its port across a restart."""
    await world.start(http=True, TELEGRAM_BOT_TOKEN="")
    world.workspace.mkdir(exist_ok=True)
    server = await asyncio.get_running_loop().create_server(lambda: world._servers[HTTP_PORT](), "127.0.0.1", 0)
    link = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/#/chat/main"
    try:
        async with open_tab(browser, link, **SIGNED_IN, **options) as tab:
            yield tab
    finally:
        server.close()


def talk(tab):
    return tab.page.locator(".message.text .bubble, .post:is(.answer, .preview)")


async def press_deny(world, tab):
    world.model.play(Reply(calls=[write("AGENTS.md")]))
    await world.http.post("Q1")
    await tab.button("Deny").click()
    await expect(tab.answers.last).to_have_text("A1")
    await expect(tab.bubbles.last).to_have_text("Deny")
    await expect(tab.label("Deny")).to_have_text("denied")


async def get_a_file_with_a_caption(world, tab):
    (world.workspace / "report.bin").write_bytes(b"x" * 3000)
    world.model.play(Reply(calls=[("send_file", {"path": "report.bin", "caption": "The <b>report</b>"})]))
    await world.http.post("Q2")
    await expect(tab.answers.last).to_have_text("A2")
    await expect(tab.page.locator("a.file")).to_have_text("report.bin3 KB")
    await expect(tab.page.locator(".post.file .plain")).to_have_text("The <b>report</b>")


async def begin_a_stream(world, tab, question):
    words = asyncio.Queue()
    words.put_nowait("Half of an answer, and ")
    world.model.play(dictated(words))
    await world.http.post(question)
    await expect(tab.page.locator(".post.preview")).to_contain_text("Half of an answer")


async def assert_last_said(tab, *texts):
    await expect(tab.answers.last).to_have_text(texts[-1])
    assert [text.strip() for text in await talk(tab).all_inner_texts()][-len(texts) :] == list(texts)


async def interrupt_a_stream(world, tab):
    await world.http.post("/mode interrupt")
    await begin_a_stream(world, tab, "Q3")
    await world.http.post("Q4")
    await assert_last_said(tab, "Q3", "Q4", "A3 A4")
    await world.http.post("/mode steer")


async def crash_in_a_stream(world, tab):
    await begin_a_stream(world, tab, "Q5")
    await world.http.post("Q6")
    await expect(tab.label("Q6")).to_have_text("waiting")
    await world.restart(http=True)
    await assert_last_said(tab, "Q5", "Q6", "A5 A6")


async def withdraw_by_a_double_click(world, tab):
    await begin_a_stream(world, tab, "Q7")
    await world.http.post("Q8")
    await tab.button("Withdraw").dblclick()
    await expect(tab.label("Q8")).to_have_text("withdrawn")
    await tab.label("Q8").click()
    await expect(tab.page.locator("dialog .step")).to_have_text([re.compile(f"{one}$") for one in WITHDRAWN])
    await tab.button("Close").click()


async def test_the_transcript_shows_what_happened_in_its_order(world, browser, size):
    async with chat_page(world, browser, **size) as tab:
        await press_deny(world, tab)
        await get_a_file_with_a_caption(world, tab)
        await interrupt_a_stream(world, tab)
        await crash_in_a_stream(world, tab)
        said = await talk(tab).all_inner_texts()
        await tab.page.reload()
        await expect(talk(tab)).to_have_text(said)
        await expect(tab.label("Deny")).to_have_text("denied")
        await withdraw_by_a_double_click(world, tab)


@pytest.mark.slow
async def test_calls_unfold_a_picture_opens_and_a_chat_branches(world, browser, size):
    async with chat_page(world, browser, timezone_id="Asia/Kolkata", **size) as tab:
        page = tab.page
        (world.workspace / "plot.png").write_bytes(picture("PNG", (900, 500), color="teal"))
        calls = [write("notes.md", f"<b>Key</b> {KEY}"), ("read_file", {"path": "nowhere.md"})]
        world.model.play(Reply(calls=[*calls, ("send_file", {"path": "plot.png", "caption": "The plot"})]))
        await world.http.post("Q1")
        await expect(tab.answers).to_have_text(["A1"])
        await world.http.post("Q2")
        await expect(tab.answers).to_have_text(["A1", "A2"])

        time = page.locator(".reply time").last
        hour, minute = map(int, (await time.get_attribute("datetime"))[11:16].split(":"))
        await expect(time).to_contain_text("{:02}:{:02}".format(*divmod((hour * 60 + minute + 330) % 1440, 60)))

        await page.get_by_text("Tool calls").click()
        await expect(page.locator(".call .outcome")).to_have_text(["done", "failed", "done"])
        await page.locator(".call summary").first.press("Enter")
        await expect(page.locator(".call[open] dt")).to_have_text(["path", "content", "Result"])
        await expect(page.locator(".call[open] pre").nth(1)).to_contain_text("<b>Key</b>")
        assert KEY not in await page.content()

        await tab.button("plot.png").click()
        await expect(page.locator(".viewer img")).to_have_js_property("naturalWidth", 900)
        box = await page.locator(".viewer img").bounding_box()
        assert 0 <= box["x"] < box["x"] + box["width"] <= size["viewport"]["width"]
        await page.keyboard.press("Escape")

        world.model.play(Reply("Another A2"))
        await tab.button("Regenerate").last.dblclick()
        await expect(talk(tab)).to_have_text(["Q1", "A1", "Q2", "Another A2"])
        await expect(page.get_by_alt_text("plot.png")).to_have_js_property("naturalWidth", 900)
        await page.locator(".origin a").click()
        await expect(page.locator(".sought .bubble")).to_have_text("Q2")
        await expect(talk(tab)).to_have_text(["Q1", "A1", "Q2", "A2"])

        await tab.button("Edit in a new branch").last.click()
        await page.get_by_label("New text").fill("Q3")
        await tab.button("Send in a new branch").click()
        await expect(talk(tab)).to_have_text(["Q1", "A1", "Q3", "A3"])
        await page.go_back()
        await expect(page.locator(".branches a")).to_have_text(["Branch 1", "Branch 2"])
