"""The picker for a chat's agent, model and effort, in a real browser."""

import pytest
from playwright.async_api import expect

from tests.server.page.test_page import ALONE
from tests.server.page.visitor import open_tab

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("browser")]


@pytest.mark.slow
async def test_a_new_chat_is_answered_by_what_was_picked(process, browser, size):
    (process.folder / "config.toml").write_text('[agents.work]\nmodel = "openai:worker"\n')
    process.model.listed = ["main", "worker", "<b>big</b>", "small"]
    await process.serve(**ALONE)
    async with open_tab(browser, process.link, **size) as tab:
        page = tab.page
        picker, dialog = page.locator(".picker"), page.get_by_role("dialog")
        find = dialog.get_by_role("searchbox")
        await expect(picker).to_have_text("main")
        await picker.click()
        await tab.button("work").click()
        await expect(picker).to_have_text("work · worker")
        await find.fill("smal1")
        await find.press("Enter")
        await expect(dialog.get_by_role("alert")).to_contain_text("openai does not list a model called smal1")
        await find.fill("")
        await tab.button("openai:<b>big</b>").click()
        await expect(tab.button("openai:<b>big</b>")).to_have_attribute("aria-pressed", "true")
        await tab.button("high").click()
        await expect(picker).to_have_text("work · <b>big</b> · high")
        await page.keyboard.press("Escape")

        await tab.input.fill("Q1")
        await tab.button("Send").click()
        await expect(tab.answers).to_have_text(["A1"])
        (ask,) = process.model.asks
        assert (ask.model, ask.body["reasoning_effort"]) == ("<b>big</b>", "high")
        await expect(tab.bubbles).to_have_text(["Q1"])

        await tab.input.fill("/model find small")
        await tab.button("Send").click()
        await tab.button("openai:small").click()
        await expect(picker).to_have_text("work · small · high")
        assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")
