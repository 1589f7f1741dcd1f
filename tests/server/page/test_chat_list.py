"""The list of chats, in a real browser."""

import re
import time

import pytest
from playwright.async_api import expect

from tests.server.page.visitor import open_tab
from tests.server.test_chat_list import remind
from tests.support.model import Reply

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("browser")]

HIDE = """hidden => {
  Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""
MARKUP = "<img src=x> Porto"


@pytest.mark.slow
async def test_chats_are_noticed_found_renamed_pinned_and_deleted(process, browser, size):
    await process.serve(TELEGRAM_BOT_TOKEN="")
    async with open_tab(browser, process.link, **size) as tab:
        page = tab.page
        groups, rows, hits = page.locator("#chats h2"), page.locator("#chats li .clip"), page.locator("#found a")
        search = page.get_by_role("searchbox", name="Search chats")

        async def send(chat, text):
            answers = "SELECT count(*) FROM deliveries WHERE kind = 'answer' AND state = 'sent'"
            before = process.rows(answers)
            headers = {"authorization": f"Bearer {process.token}"}
            await page.request.post(
                f"{process.url}/v1/conversations/{chat}/messages", data={"text": text}, headers=headers
            )
            await process.until(lambda: process.rows(answers) > before)

        async def say(text):
            await tab.input.fill(text)
            await tab.button("Send").click()

        async def show_list():
            if size.get("is_mobile") and not await search.is_visible():
                await tab.button("Menu").click()

        async def choose(title, action):
            await show_list()
            await page.locator("#chats li", has_text=title).hover()
            await tab.button(f"Options for {title}").click()
            await page.get_by_role("menuitem", name=action).click()

        await say("hi")
        await expect(page).to_have_title("hi · Turnkeeper")
        await say("Q1 Water the plants")
        await expect(tab.answers.last).to_have_text("A1")
        await expect(page).to_have_title("Q1 Water the plants · Turnkeeper")
        await process.until(lambda: process.rows("SELECT last_read >= last_news FROM conversations") == [(1,)])

        # A hidden tab counts what arrives, in its own chat too.
        await page.evaluate(HIDE, True)
        process.model.play(Reply(calls=[remind("Pack the <b>bags</b>")]), Reply("The ferries leave at nine"))
        await send("trip", "Plan a trip")
        await send(page.url.rpartition("/")[2], "Q2")
        process.rows(f"UPDATE conversations SET active_at = {time.time() - 3 * 86400} WHERE chat = 'trip'")
        await expect(page).to_have_title("(2) Q1 Water the plants · Turnkeeper")
        await page.evaluate(HIDE, False)
        await expect(page).to_have_title("(1) Q1 Water the plants · Turnkeeper")
        await show_list()
        await expect(groups).to_have_text([re.compile("Today|Yesterday"), "Previous 7 days"])
        await expect(page.locator("#chats .unread")).to_have_text(["Plan a tripNew"])

        await page.keyboard.press("Control+k")
        await page.keyboard.type("ferry")
        await expect(hits.locator("mark")).to_have_text(["ferries"])
        await page.keyboard.press("ArrowDown")
        await page.keyboard.press("Enter")
        await expect(page.locator(".sought")).to_contain_text("The ferries leave at nine")
        await expect(page).to_have_title("Plan a trip · Turnkeeper")
        await process.until(lambda: not process.rows("SELECT 1 FROM conversations WHERE last_news > last_read"))
        await say("/status")  # going on in the chat brings the list back
        await expect(page.locator("#search")).to_have_value("")
        await expect(groups.filter(has_text="Previous")).to_have_count(0)
        await show_list()
        await search.fill("nowhere")
        await expect(page.locator("#found")).to_have_text("No chat has all of those words.")
        await search.press("Escape")

        await choose("Plan a trip", "Rename")
        await page.keyboard.type(MARKUP)
        await page.keyboard.press("Enter")
        await expect(page).to_have_title(f"{MARKUP} · Turnkeeper")
        await choose(MARKUP, "Pin")
        await expect(groups.first).to_have_text("Pinned")
        await expect(rows).to_have_text([MARKUP, "Q1 Water the plants"])
        await tab.button(f"Options for {MARKUP}").click()
        await page.keyboard.press("Escape")

        await choose(MARKUP, "Delete")
        await expect(page.get_by_role("dialog").locator("li")).to_contain_text(["Schedule 1: Pack the <b>bags</b>"])
        await tab.button("Cancel").click()
        await choose(MARKUP, "Delete")
        await tab.button("Delete").click()
        await expect(page).to_have_title("New chat · Turnkeeper")
        await expect(rows).to_have_text(["Q1 Water the plants"])
        await process.until(lambda: process.rows("SELECT 1 FROM conversations WHERE deletion = 'done'"))
