"""A chat that is used by keyboard alone, in a real browser."""

import pytest
from playwright.async_api import expect

from tests.server.page.test_transcript import chat_page
from tests.server.page.visitor import DESKTOP
from tests.support.model import Reply, write

pytestmark = [pytest.mark.long, pytest.mark.real_time, pytest.mark.xdist_group("browser")]

MOST_STOPS = 25


async def reach(control, key="Shift+Tab"):
    """Presses the key until the control has the focus, and then Enter."""
    await control.wait_for(state="attached")
    for _ in range(MOST_STOPS):
        await control.page.keyboard.press(key)
        if await control.evaluate("control => control === document.activeElement"):
            return await control.page.keyboard.press("Enter")
    pytest.fail(f"{key} does not lead to {control}")


async def test_the_focus_is_never_lost(world, browser):
    world.model.play(Reply(calls=[write("AGENTS.md")]))
    async with chat_page(world, browser, **DESKTOP) as tab:
        page, keys = tab.page, tab.page.keyboard
        await expect(tab.input).to_be_focused()
        await keys.type("Q1\n")
        await reach(tab.button("Deny"))
        await expect(tab.answers).to_have_text(["A1"])
        await expect(tab.input).to_be_focused()

        await reach(tab.button("Edit in a new branch"))
        await keys.type(" Q2")
        await keys.press("Control+Enter")
        await expect(tab.answers).to_have_text(["A1 A2"])
        await expect(tab.input).to_be_focused()

        await reach(page.locator(".picker:visible"))
        await keys.type("other")
        await keys.press("Escape")
        await expect(page.get_by_role("dialog")).to_have_count(0)
        await expect(page.locator(".picker")).to_be_focused()

        await expect(page.locator("#chats li")).to_have_count(2)
        await keys.press("Control+k")
        await reach(tab.button("Options for Q1"), "Tab")
        await keys.press("Enter")
        await keys.type("First try\n")
        await expect(tab.button("Options for First try")).to_be_focused()
        for key in ("Enter", "ArrowUp", "Enter"):  # Delete is last in the menu
            await keys.press(key)
        await reach(page.get_by_role("dialog").get_by_role("button", name="Delete"))
        await expect(page.locator("#chats a")).to_have_count(1)
        await expect(page.locator("#chats a")).to_be_focused()
