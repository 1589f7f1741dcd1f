"""Saving settings on the page while the agent is at work, or while its model is failing."""

import pytest
from playwright.async_api import expect

from tests.server.page.visitor import open_tab
from tests.support.model import Reply, error
from tests.support.served import served
from tests.support.site import TOKEN

pytestmark = pytest.mark.xdist_group("browser")


async def choose_model(tab, name):
    """Saves it in Settings, and comes back to the chat."""
    page = tab.page
    await page.evaluate("location.hash = '#/settings'")
    await page.get_by_label("Model", exact=True).fill(name)
    await tab.button("Test and save").click()
    await expect(page.get_by_text(f"openai:{name} is saved.")).to_be_visible()
    await page.go_back()


@pytest.mark.slow
async def test_a_command_outlives_a_save_and_a_new_model_takes_over_from_a_failing_one(process, browser, size):
    gate = process.workspace / "gate"
    command = "touch began; until [ -e gate ]; do sleep 0.05; done; echo It ran to its end"
    failures = {
        "busy": lambda: error(429, "Slow down", Retry_After="300"),
        "spent": lambda: error(429, "You exceeded your current quota", "insufficient_quota"),
    }

    def answer(ask):
        if ask.questions == ["Q1"] and not ask.results:
            return Reply(calls=[("shell", {"command": command})])
        fails = ask.model in failures and ask.questions[1:]  # it passes the test in Settings
        return failures[ask.model]() if fails else Reply(ask.answer)

    process.model.script = answer
    async with (
        served(process, TELEGRAM_BOT_TOKEN="", sandbox="off") as url,
        open_tab(browser, f"{url}/signin?token={TOKEN}", **size) as tab,
    ):
        await tab.input.fill("Q1")
        await tab.button("Send").click()
        await tab.page.locator(".request button").first.click()
        await process.until(gate.with_name("began").exists)
        await choose_model(tab, "busy")
        gate.touch()
        await expect(tab.answers).to_have_text(["A1"])
        assert "It ran to its end" in process.model.asks[-1].results[0]

        await tab.input.fill("Q2")
        await tab.button("Send").click()
        await expect(tab.status).to_contain_text("Retrying in 5 min")
        await choose_model(tab, "spent")  # which is tried at once, with no need for Retry
        await expect(tab.label("Q2")).to_have_text("kept for another try")
        await choose_model(tab, "good")
        await tab.button("Retry").first.click()
        await expect(tab.answers).to_have_text(["A1", "A2"])
        assert [ask.model for ask in process.model.asks if "Q2" in ask.questions] == ["busy", "spent", "good"]
