"""Makes the pictures in docs/images/, from a gateway with a scripted model and from the demo.

Run it with `make screenshots`.
"""

import asyncio
import os
import re
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path
from subprocess import PIPE

from playwright.async_api import expect

from tests.server.page.visitor import visit
from tests.support.model import Reply, write
from tests.support.process import COMMAND, Process

IMAGES = Path(__file__).parents[3] / "docs" / "images"
MOST_BYTES = 200_000
WIDTH = 1280

# Each is a first message, how many days ago it was written, and what it schedules.
EARLIER_CHATS = [
    ("Explain this stack trace", 5, None),
    ("Weekly check of the backups", 3, ("run", "every monday at 8", "Check that last week's backups can be read")),
    ("Compare three bike locks", 1, None),
    ("Morning briefing", 1, ("run", "every weekday at 7:30", "Sum up the weather and the news in five lines")),
    ("Pancakes without eggs", 0, None),
    ("Look after the plants", 0, ("remind", "every saturday at 10", "Water the plants")),
]
PLAN = """Here is a plan that needs no car. I have saved it as `porto.md`.

| Day | Morning | Afternoon |
|---|---|---|
| Saturday | The market at Bolhão | Ribeira, and over the bridge to Gaia |
| Sunday | The gardens of Serralves | The old tram along the river |
"""
RAIN = "Then swap the gardens for the museum beside them, and have a long lunch of grilled fish in Matosinhos."


@asynccontextmanager
async def demo():
    """Gives the link that signs in."""
    env = {"PATH": os.environ["PATH"], "TURNKEEPER_PORT": "0"}
    child = await asyncio.create_subprocess_exec(COMMAND, "demo", env=env, stdout=PIPE)
    try:
        while not (found := re.search(r"Open (http\S+)", (await child.stdout.readuntil()).decode())):
            pass
        yield found[1]
    finally:
        child.terminate()
        await child.wait()


async def shoot(tab, name):
    await tab.page.mouse.move(0, 0)
    picture = await tab.page.screenshot(path=IMAGES / name, animations="disabled")
    assert len(picture) < MOST_BYTES, f"{name} has {len(picture)} bytes"


async def write_earlier_chats(tab, process):
    for text, days_ago, scheduled in EARLIER_CHATS:
        calls = [("schedule", dict(zip(("action", "when", "text"), scheduled, strict=True)))] if scheduled else []
        process.model.play(*([Reply(calls=calls)] if calls else []), Reply("Done."))
        await tab.say(text)
        await expect(tab.answers).to_have_text(["Done."])
        chat = tab.page.url.rpartition("/")[2]
        await tab.link("New chat").click()
        await expect(tab.bubbles).to_have_count(0)
        process.rows(f"UPDATE conversations SET active_at = {time.time() - days_ago * 86400} WHERE chat = '{chat}'")


async def shoot_chat_and_schedules(process):
    process.folder.mkdir()
    await process.serve(TELEGRAM_BOT_TOKEN="", TURNKEEPER_MODEL="openai:scripted")
    async with visit(process.link, viewport={"width": WIDTH, "height": 820}) as tab:
        page = tab.page
        await write_earlier_chats(tab, process)
        await tab.link("Morning briefing").hover()
        await tab.button("Options for Morning briefing").click()
        await page.get_by_role("menuitem", name="Pin").click()

        process.model.play(Reply(calls=[write("porto.md", PLAN)]), Reply(PLAN))
        await tab.say("Plan a weekend in Porto")
        await expect(tab.answers).to_have_count(1)
        await tab.link("Manage").click()
        await page.get_by_role("listitem").filter(has_text="Water").get_by_role("button", name="Run now").click()
        await expect(page.locator("#chats .unread")).to_have_count(1)
        await expect(page.locator("#toast")).to_be_empty()
        await page.set_viewport_size({"width": WIDTH, "height": 600})
        await shoot(tab, "schedules.png")

        await page.set_viewport_size({"width": WIDTH, "height": 820})
        await tab.link("Plan a weekend in Porto").click()
        process.model.asks.clear()
        process.model.play(Reply("Never finished", wait=600), Reply(RAIN))
        await tab.say("What if it rains?")
        await process.asks(1)
        await tab.say("And add somewhere to eat on Sunday.")
        await expect(tab.label("to eat")).to_have_text("joined, answered")
        await expect(tab.answers).to_have_count(2)
        await shoot(tab, "chat.png")


async def shoot_timeline():
    async with demo() as link, visit(link, viewport={"width": 1360, "height": 900}) as tab:
        page = tab.page
        await page.get_by_role("button", name="A follow-up during a cold start").click()
        await expect(tab.label("public API")).to_have_text("joined, answered")

        await tab.link("New chat").click()
        await page.get_by_role("switch", name="Rate limit").click()
        await expect(page.get_by_role("switch", name="Rate limit")).to_be_checked()
        await tab.say("Which files do you have?")
        await expect(tab.status).to_contain_text("Retrying in 5 s")
        await tab.say("Only the files of this week, please.")
        await expect(page.locator(".streaming")).to_contain_text("I am a script")
        await tab.say("And thank you.")
        await expect(tab.label("thank you")).to_have_text("waiting")
        await expect(tab.label("thank you")).to_have_text("answered")

        await tab.button("Timeline").click()
        await page.get_by_role("button", name="Message 2").click()
        await expect(page.locator(".details")).to_contain_text("Joined the answer under way")
        await tab.bubbles.first.scroll_into_view_if_needed()
        await shoot(tab, "timeline.png")


async def main():
    with tempfile.TemporaryDirectory() as folder:
        process = Process(Path(folder) / "home")
        try:
            await shoot_chat_and_schedules(process)
        finally:
            await process.close()
    await shoot_timeline()


if __name__ == "__main__":
    asyncio.run(main())
