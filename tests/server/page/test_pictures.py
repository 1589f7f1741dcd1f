"""A picture that the agent sends, on the page."""

import pytest
from playwright.async_api import expect

from tests.server.page.test_page import ALONE, PIXEL
from tests.server.page.visitor import open_tab
from tests.support.model import Reply

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("browser")]


async def test_a_sent_picture_is_shown_with_its_caption(process, browser):
    await process.serve(**ALONE)
    process.workspace.mkdir(exist_ok=True)
    (process.workspace / "dot.gif").write_bytes(PIXEL)
    process.model.play(Reply(calls=[("send_file", {"path": "dot.gif", "caption": "The <b>dot</b>"})]))
    async with open_tab(browser, process.link) as tab:
        await tab.say("Q1")
        await expect(tab.page.get_by_alt_text("dot.gif")).to_have_js_property("naturalWidth", 1)
        await expect(tab.page.locator(".post .plain")).to_have_text("The <b>dot</b>")
