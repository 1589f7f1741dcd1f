"""The page on a phone: an approval, /diff, /undo and a stopped answer."""

import asyncio

import pytest
from playwright.async_api import expect

from tests.server.page.test_page import ALONE, dictated
from tests.server.page.visitor import open_tab
from tests.support.model import Reply, write
from tests.support.sandboxes import require_any

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("browser")]

WIDTH = 360
PHONE = {"viewport": {"width": WIDTH, "height": 700}, "is_mobile": True, "has_touch": True}


async def assert_within_the_screen(elements):
    for element in await elements.all():
        box = await element.bounding_box()
        assert 0 <= box["x"] <= box["x"] + box["width"] <= WIDTH, await element.text_content()


@pytest.mark.slow
async def test_on_a_phone_changes_are_approved_and_undone_and_a_stopped_answer_is_kept(process, browser):
    require_any()  # only a confined command can be allowed for a session
    server = await process.serve(**ALONE)
    (notes := process.workspace / "notes.md").write_text("A year\n    of notes\n")
    async with open_tab(browser, process.link, **PHONE) as tab:
        page = tab.page

        async def send(text):
            await tab.input.fill(text)
            await tab.button("Send").tap()

        commands = [Reply(calls=[("shell", {"command": command})]) for command in ("echo one", "ls")]
        process.model.play(*commands, Reply(calls=[write("notes.md", "<b>Gone</b>\n")]))
        await send("Q1")
        await expect(tab.status).to_contain_text("Waiting for approval")
        choices = page.locator(".request button")
        await assert_within_the_screen(choices)
        await tab.button("Allow all for this session").tap()
        await expect(tab.answers).to_have_text(["A1"])
        await expect(choices).to_have_count(0)

        await tab.input.fill("/di")
        await page.get_by_role("option", name="/diff").tap()
        await tab.button("Send").tap()
        await expect(page.locator(".diff .added").last).to_have_text("+<b>Gone</b>")
        await tab.input.fill("/un")
        await page.get_by_role("option", name="/undo").tap()
        await tab.button("Send").tap()
        await process.until(lambda: notes.read_text() == "A year\n    of notes\n")
        await expect(page.locator(".post").last).to_contain_text("notes.md")

        process.model.play(Reply(calls=[write("long.md", "A line\n" * 2000)]))
        await send("Q2")
        await expect(tab.answers).to_have_text(["A1", "A2"])
        await send("/diff")
        link = page.locator(".post a.file", has_text="changes.diff")
        download = await page.request.get(process.url + await link.get_attribute("href"))
        assert (await download.text()).count("+A line") == 2000

        words, said = asyncio.Queue(), [f"word{number}" for number in range(208)]
        process.model.play(dictated(words))
        await send("Q3")
        for start, end in ((0, 32), (32, 208)):
            words.put_nowait(" ".join(said[start:end]) + " ")
            await expect(page.locator(".streaming")).to_have_text(" ".join(said[:end]))
        await tab.button("Stop").tap()
        await expect(tab.label("Q3")).to_have_text("stopped")
        server.kill()
        await server.wait()
        await process.serve(**ALONE)
        await page.reload()
        await expect(page.locator(".post .prose", has_text="word0")).to_have_text([" ".join(said)])
        await send("Q4")
        await expect(tab.answers.last).to_contain_text("A4")
        assert " ".join(said) in process.model.asks[-1].text("assistant")
