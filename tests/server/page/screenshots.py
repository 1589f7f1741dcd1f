"""Makes the pictures in docs/images/ from the demo. Run it with `make screenshots`."""

import asyncio
import os
import re
from contextlib import asynccontextmanager
from pathlib import Path
from subprocess import PIPE

from playwright.async_api import expect

from tests.server.page.visitor import visit
from tests.support.process import COMMAND

IMAGES = Path(__file__).parents[3] / "docs" / "images"
MOST_BYTES = 200_000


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


async def main():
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

        await tab.button("Timeline").click()
        await page.get_by_role("switch", name="Rate limit").click()
        await expect(page.get_by_role("switch", name="Rate limit")).to_be_checked()
        await tab.say("What if the model is rate limited?")
        await expect(tab.status).to_contain_text("Retrying")
        await tab.say("And if I write again meanwhile?")
        await expect(tab.label("meanwhile")).to_have_text("waiting")
        await expect(page.get_by_role("switch", name="Rate limit")).not_to_be_checked()
        await shoot(tab, "chat.png")


if __name__ == "__main__":
    asyncio.run(main())
