"""The screens from which the gateway is run, in a real browser."""

import asyncio
import re
import socket
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import expect

from tests.agents.builtin.tools.test_mcp import configure
from tests.engine.features.test_jobs import play, states
from tests.server.page.visitor import open_tab
from tests.server.test_extensions import write_skill
from tests.server.test_screens import NEW_YORK, PRICES, STRANGER, spent, store
from tests.support.loop import now
from tests.support.model import Reply
from tests.support.site import TOKEN
from tests.support.world import HTTP_PORT
from turnkeeper.core.rows import AllowRule
from turnkeeper.core.rules import Rule
from turnkeeper.core.text import local

pytestmark = [pytest.mark.long, pytest.mark.real_time, pytest.mark.xdist_group("browser")]

MARKUP = "<b>Tea</b> & <img src=x>"

# The elements of the screen or of its dialog that reach past the window's sides.
OUTSIDE = """() => [...document.querySelectorAll(".screen *, dialog *")].filter((element) => {
  const { left, right, width } = element.getBoundingClientRect();
  return width && !element.closest("pre") && (left < 0 || right > innerWidth);
}).map((element) => element.outerHTML.slice(0, 100))"""


class Visitor:
    def __init__(self, tab):
        self.tab, self.page = tab, tab.page
        self.dialog = tab.page.get_by_role("dialog")
        self.rows = tab.page.locator(".screen .list > li")

    async def go(self, screen):
        await self.tab.link(screen).click()
        await expect(self.page.get_by_role("heading", level=1)).to_have_text(screen)

    async def press(self, name):
        await self.tab.button(name).click()

    async def submit(self, label, **fields):
        for name, value in fields.items():
            await self.dialog.get_by_label(name, exact=True).fill(value)
        await self.sees_it_whole()
        await self.dialog.get_by_role("button", name=label, exact=True).click()

    async def sees_it_whole(self):
        assert await self.page.evaluate(OUTSIDE) == []


@asynccontextmanager
async def managing(world, browser, size):
    """Serves the world on a real port, which is also where a browser returns from a sign-in."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        await world.start(sweep_s=0.05, http=True, timezone="UTC", port=port)
        server = await asyncio.get_running_loop().create_server(world._servers[HTTP_PORT], sock=listener)
        await world.http.post("Plans for the garden")
        link = f"http://127.0.0.1:{port}/signin?token={TOKEN}"
        try:
            async with open_tab(browser, link, timezone_id=NEW_YORK, locale="en-US", **size) as tab:
                if size.get("is_mobile"):
                    await tab.button("Menu").click()
                await expect(tab.page.locator("#chats")).to_contain_text("Plans for the garden")
                assert (await tab.page.locator("#pages").bounding_box())["height"] < size["viewport"]["height"] / 6
                await tab.link("Manage").click()
                yield Visitor(tab)
        finally:
            server.close()


@pytest.mark.slow
async def test_the_gateway_is_run_from_the_screens(world, browser, size, tmp_path):
    from tests.support import mcp_server  # its SDK is slow to import

    (world.folder / "config.toml").write_text(PRICES)
    async with mcp_server.tracker() as (url, _):
        configure(world.folder, tracker={"url": url})
        async with managing(world, browser, size) as me:
            await schedules(me, world)
            await jobs(me, world)
            await notes(me)
            await skills(me, tmp_path)
            await servers(me)
            await people(me, world)
            await cost(me, world)
            await overview(me, size)


async def schedules(me, world):
    await me.press("New schedule")
    await me.submit("Save", Text=MARKUP, When="soonish")
    await expect(me.dialog.get_by_role("alert")).to_contain_text("not a time")
    await me.submit("Save", When="every day at 9")
    await expect(me.rows).to_contain_text([re.compile(f"{MARKUP}Next .* 09:00 · At 09:00 every dayReminder 1")])
    await me.tab.button("Run now schedule 1").dblclick()
    await me.tab.button("Pause schedule 1").dblclick()
    await expect(me.rows).to_contain_text(["Paused"])
    assert len(world.rows("SELECT 1 FROM messages WHERE key LIKE '%run now%'")) == 1
    await me.press("Edit schedule 1")
    await me.submit("Save", Text="Water the roses")
    await me.press("Resume schedule 1")
    await expect(me.rows).to_contain_text(["Water the rosesNext"])

    await world.http.post("/timezone Asia/Tokyo")
    await world.until(lambda: world.rows("SELECT 1 FROM people WHERE zone = 'Asia/Tokyo'"))
    await me.press("Edit schedule 1")
    await expect(me.dialog).to_contain_text("Times are in Asia/Tokyo, your /timezone.")
    await me.dialog.get_by_label("When").fill("every day at 8")
    await me.dialog.get_by_label("Text").press("Control+Enter")
    await expect(me.rows).to_contain_text(["At 08:00 every day in Asia/Tokyo"])
    assert local(world.rows("SELECT due_at FROM schedules")[0][0], "Asia/Tokyo").hour == 8

    await me.press("New schedule")
    await me.dialog.get_by_label("Kind").select_option("task")
    await me.submit("Save", Text="Sum up the news", When="every 200h")
    await expect(me.rows).to_contain_text(["Reminder 1", "Task 2"])
    await me.sees_it_whole()
    await me.press("Remove schedule 1")
    await expect(me.tab.button("Cancel")).to_be_focused()
    await me.submit("Remove")
    await expect(me.rows).to_contain_text(["Task 2"])
    await expect(me.rows).to_have_count(1)


async def jobs(me, world):
    world.model.play(Reply(MARKUP))
    await me.press("Run now schedule 2")
    await world.until(lambda: states(world) == ["done"])
    play(world, sub_agent=[Reply("Late", wait=1000)])
    await world.http.post("/background Count the stars")
    await world.until(lambda: len(states(world)) == 2)
    await me.go("Jobs")
    await me.press("Output of job 1")
    await expect(me.dialog.get_by_label("Its answer")).to_have_text(MARKUP)
    await me.sees_it_whole()
    await me.page.keyboard.press("Escape")
    await me.press("Stop job 2")
    await me.submit("Stop")
    await expect(me.page.get_by_text("No job is running.")).to_be_visible()
    assert states(world) == ["done", "stopped"]
    await me.sees_it_whole()


async def notes(me):
    await me.go("Notes")
    await me.press("Add a note")
    await me.submit("Save", Note="Likes coffee")
    await me.press("Edit note 1")
    await me.submit("Save", Note=MARKUP)
    await expect(me.rows).to_contain_text([MARKUP])
    await expect(me.page.get_by_label("About")).to_have_text("You (web) · 1 note")
    await me.sees_it_whole()
    await me.press("Delete note 1")
    await me.submit("Delete")
    await expect(me.page.get_by_text("Nothing is noted.")).to_be_visible()
    await expect(me.page.get_by_role("heading", level=1)).to_be_focused()


async def skills(me, tmp_path):
    source = write_skill(tmp_path, "tides", "prerequisites:\n  commands: [no-such-program]\n")
    await me.go("Skills")
    await me.press("Install a skill")
    await me.submit("Look at it", Source=str(source))
    await expect(me.page.get_by_role("dialog", name="Install this skill?")).to_contain_text("About <b>tides</b>")
    await me.submit("Install")
    await expect(me.rows).to_contain_text(["it needs the program no-such-program"])
    await me.sees_it_whole()
    await me.press("Remove tides")
    await me.submit("Remove")
    await expect(me.page.get_by_text("There are no skills.")).to_be_visible()


async def servers(me):
    await me.go("MCP servers")
    await me.press("Sign in to tracker")
    async with me.page.context.expect_page() as opened:
        await me.dialog.get_by_role("link").click()
    other = await opened.value
    await expect(other.locator("body")).to_contain_text("Turnkeeper is signed in to tracker")
    await other.close()
    await expect(me.dialog).to_have_count(0)
    await me.press("Start tracker")
    await me.page.get_by_text("3 tools", exact=True).click()
    await me.press("Sign out of tracker")
    await expect(me.rows).to_contain_text(["not signed in"])
    await expect(me.page.get_by_text("Close an issue.")).to_be_visible()  # a redrawing has not folded the list

    await me.press("Add a server")
    await me.submit("Add", Name="files", **{"Address or command": "file-server --all"})
    await expect(me.rows).to_contain_text(["tracker", "file-server"])
    await me.sees_it_whole()
    await me.press("Remove files")
    await me.submit("Remove")
    await expect(me.rows).to_have_count(1)


async def people(me, world):
    await store(world, AllowRule(person_id=1, rule=Rule("shell", "git status", prefix=True)))
    for user in (STRANGER, STRANGER + 1):
        world.say("Hello", user)
    await world.until(lambda: len(world.rows("SELECT 1 FROM pairings")) == 2)
    await me.go("People")
    first, second = (me.rows.filter(has_text=f"telegram:{user}") for user in (STRANGER, STRANGER + 1))
    await first.get_by_role("button", name="Let in").click()
    await first.get_by_role("button", name="Make admin").click()
    await me.submit("Make admin")
    await expect(first.locator(".badge")).to_have_text("admin")
    await me.sees_it_whole()
    await second.get_by_role("button", name="Refuse").click()
    await expect(second).to_have_count(0)
    await first.get_by_role("button", name="Shut out").click()
    await me.submit("Shut out")
    await expect(first).to_have_count(0)
    await me.press("Revoke git status …")
    await expect(me.page.get_by_text("Nothing is always allowed.")).to_be_visible()


async def cost(me, world):
    paid = (spent(now() - days * 86400, "anthropic:large", cost=days % 5 + 0.5) for days in range(4, 24))
    await store(world, *paid, spent(now() - 2 * 86400, "openai:unpriced"), spent(now() - 5 * 86400, "openai:main"))
    await me.go("Cost")
    await expect(me.page.get_by_role("heading", name="In all")).to_contain_text("plus an unknown cost")
    await expect(me.page.locator(".daily rect.unknown title")).to_contain_text(["openai:unpriced: unknown"])
    unpriced = me.page.get_by_role("table", name="By day").get_by_role("row").filter(has_text="openai:unpriced")
    await expect(unpriced.get_by_role("cell")).to_have_text(["openai:unpriced", "1,000,000", "cost unknown"])
    await me.sees_it_whole()
    await me.page.get_by_label("Plot", exact=True).select_option("tokens")
    await expect(me.page.get_by_role("img", name="Tokens by day")).to_be_visible()
    await expect(me.page.locator(".daily rect.unknown")).to_have_count(0)


async def overview(me, size):
    if size.get("is_mobile"):
        await me.press("Menu")
    await me.go("Overview")
    garden = me.rows.filter(has_text="Plans for the garden").last
    await garden.wait_for()
    await me.sees_it_whole()
    await garden.get_by_role("link", name="Open chat").click()
    await expect(me.tab.bubbles.first).to_have_text("Plans for the garden")
