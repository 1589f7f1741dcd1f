"""Who has the browser, what it asks, and when it closes. tests/live/test_browser.py has the real one."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from tests.ops.test_forgetting import forget
from tests.support import tools
from tests.support.model import Reply
from tests.support.telegram import ME
from turnkeeper.agents.builtin.browser import browsers, checking, profiles, window
from turnkeeper.agents.builtin.tools import registry
from turnkeeper.agents.builtin.tools.browser import BrowserOpen
from turnkeeper.core.errors import SetupError

PAGE = "https://shop.test/"


class Window:
    """It shows one link, and has one password field."""

    dialog = ""

    async def call(self, tool, **arguments):
        return window.Answer("", failed=False)

    async def fill(self, values):
        return await self.call("browser_fill_form")

    async def read(self):
        return f"- /url: {PAGE}tea"

    async def elements(self, refs):
        return [window.Element(ref, 'textbox "Key"', PAGE, "password") for ref in refs]


def stand_in(monkeypatch):
    """Returns the owners whose browsers are open, as they come and go."""
    owners = []

    @asynccontextmanager
    async def opened(launch, owner):
        owners.append(owner)
        yield Window()
        owners.remove(owner)

    monkeypatch.setenv("TURNKEEPER_BROWSER", "true")
    monkeypatch.setattr(window, "opened", opened)
    return owners


def test_no_grant_gives_a_guest_the_browser(monkeypatch):
    monkeypatch.setenv("TURNKEEPER_BROWSER", "true")
    monkeypatch.setenv("TURNKEEPER_GUEST_GRANTS", "shell,mcp")
    both = {"browser_open", "browser_act"}
    assert (both & set(registry.offered(tools.kit())), both & set(registry.offered(tools.kit(7)))) == (both, set())


async def test_reading_needs_no_tap_and_one_tap_covers_a_site_without_showing_a_password(world, monkeypatch):
    stand_in(monkeypatch)
    await world.start(browser="true")
    fill = ("browser_act", {"action": "fill", "fields": {"e1": "hunter2"}})
    looking = [("browser_act", {"action": action}) for action in ("read", "scroll", "back")]
    calls = [("browser_open", {"url": PAGE}), ("browser_open", {"url": f"{PAGE}tea"}), *looking, fill, fill]
    world.model.play(*(Reply(calls=[call]) for call in calls))
    world.ask(f"{{}} Buy tea at {PAGE}")
    await world.until(lambda: "Click or type on shop.test" in str(world.screen()))
    assert 'Set textbox "Key" to: a password of 7 characters' in world.screen()[-1]
    world.say("/approve 1 4")
    await world.settle()
    assert world.model.asks[-1].results == [f"- /url: {PAGE}tea"] * 7
    assert world.rows("SELECT count(*) FROM approvals") == [(1,)]
    assert 'action="fill" fields="[hidden]"' in str(world.rows("SELECT * FROM events")).replace("\\", "")
    await world.command("/why")
    assert "hunter2" not in str([world.telegram.chats, world.rows("SELECT * FROM events")])


@pytest.mark.parametrize(
    ("rest", "asks"),
    [
        ("a.html?q=tea+2.5", False),
        ("go?to=https%3A%2F%2Fevil.test", True),
        ("go?to=evil.test/x", True),
        ("go///evil", True),
    ],
)
async def test_trust_in_a_host_does_not_cover_another_that_the_address_names(monkeypatch, rest, asks):
    monkeypatch.setenv("TURNKEEPER_FETCH_TRUST", "shop.test")
    question = await BrowserOpen(url=PAGE + rest).question(tools.kit())
    assert (bool(question), question and question.rule) == (asks, None)


@pytest.mark.parametrize(
    "url", ["file:///notes", "view-source:file:///notes", "chrome://version", "data:,a", "http://a.test\\@b.test/", ""]
)
async def test_only_a_plain_web_address_is_opened(monkeypatch, url):
    owners = stand_in(monkeypatch)
    assert ((await tools.result(tools.kit(), "browser_open", url=url)).error, owners) == (True, [])


async def test_an_unused_browser_makes_room_and_closes_in_time(monkeypatch):
    owners, kit = stand_in(monkeypatch), tools.kit()

    async def open_in(conversation):
        return await tools.run(replace(kit, conversation=conversation), "browser_open", url=PAGE)

    results = [await open_in(conversation) for conversation in range(5)]
    assert "4 other chats or jobs are using a browser" in results[4]
    await asyncio.sleep(browsers.SPARED_S + 1)
    await open_in(0)
    await open_in(4)
    assert "no page is open" in await tools.run(replace(kit, conversation=1), "browser_act", action="read")
    await asyncio.sleep(browsers.IDLE_S - 10)
    assert [owner.conversation for owner in owners] == [0, 4]
    await asyncio.sleep(20)
    assert owners == []


async def test_forgetting_a_person_erases_their_profiles(world):
    await world.start()
    await world.exchange()
    [(person,)] = world.rows("SELECT DISTINCT initiator_id FROM turns")
    for one in (person, person + 1):
        (world.folder / profiles.PROFILES / str(one) / "1").mkdir(parents=True)
    assert forget(f"telegram:{ME}", "--yes").exit_code == 0
    assert [one.name for one in (world.folder / profiles.PROFILES).iterdir()] == [str(person + 1)]


@pytest.mark.parametrize(
    ("programs", "fault"),
    [([], "npx was not found"), (["npx"], "No browser was found"), (["npx", "chromium", "node"], "this is 18.1.0")],
)
async def test_doctor_names_what_is_missing(tmp_path, monkeypatch, programs, fault):
    for name in programs:
        (tmp_path / name).write_text("#!/bin/sh\necho v18.1.0\n")
        (tmp_path / name).chmod(0o700)
    monkeypatch.setattr("turnkeeper.agents.builtin.browser.launching._PROGRAMS", ["chromium"])
    with pytest.raises(SetupError, match=fault):
        await checking.check(browsers.Launch(tmp_path, environment={"PATH": str(tmp_path)}))
