"""Background work on the page, in a real browser."""

import pytest
from playwright.async_api import expect

from tests.engine.features.test_jobs import play
from tests.server.page.visitor import open_tab
from tests.support.model import Reply, write

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("browser")]


@pytest.mark.slow
async def test_a_job_is_seen_everywhere_is_approved_by_a_button_and_never_passes_for_the_person(process, browser):
    play(process, sub_agent=[Reply(calls=[write("AGENTS.md")]), Reply("<b>Q9</b>")])
    await process.serve(TELEGRAM_BOT_TOKEN="")
    async with open_tab(browser, process.link) as tab:
        page = tab.page
        await tab.say("/background Set the rules")
        await expect(tab.status).to_contain_text("1 job running · 1 job waiting for approval")

        await tab.link("Overview").click()
        await expect(page.locator(".state").last).to_contain_text("waiting for approval")
        await tab.link("Job 1: Set the rules").click()
        await expect(page.locator(".details")).to_contain_text("The agent asked for approval")
        await tab.link("Back").click()
        await page.get_by_role("button", name="Job 1: Set the rules").click()
        await tab.link("Open the job's timeline").click()
        await expect(page.get_by_role("heading", level=1)).to_have_text("Job 1 (Set the rules) (web)")
        await tab.link("Open chat").click()

        await page.locator(".request .primary").click()
        await expect(tab.answers).to_have_text(["A9"])
        await expect(tab.status).not_to_contain_text("job")
        remind = "schedule", {"action": "remind", "when": "in 1s", "text": "2*3*4 and __init__.py"}
        play(process, [Reply(calls=[remind]), Reply("Noted")])
        await tab.say("Remind me")
        await expect(tab.answers).to_have_text(["A9", "Noted", "⏰ 2*3*4 and __init__.py"])
        await page.reload()
        await expect(tab.answers).to_have_text(["A9", "Noted", "⏰ 2*3*4 and __init__.py"])
        await expect(tab.bubbles).to_have_text(["/background Set the rules", "Allow once", "Remind me"])
        await expect(page.locator("#chats li")).to_have_count(1)
        await tab.button("Job 1 has ended").click()
        await expect(page.locator(".printed")).to_have_text("<b>Q9</b>")
