"""Sign-ins, instructions, resources and read-only tools, against the MCP package's own server."""

import re
from urllib.parse import urlsplit

import pytest

from tests.agents.builtin.tools.test_mcp import configure, equipped
from tests.engine.features.test_memory import GROUP
from tests.support import tools
from tests.support.model import Reply
from tests.support.telegram import ME, OTHER
from turnkeeper.agents.builtin.tools import mcp
from turnkeeper.app import mcp_sign_ins, settings, storage
from turnkeeper.core.sign_in import REMOVED, SignInError
from turnkeeper.store.sign_ins import StoredKeyring

pytestmark = [pytest.mark.xdist_group("rarer_sdks"), pytest.mark.real_time]

NOBODY = {"authorization": ""}


@pytest.fixture
def real():
    from tests.support import mcp_server  # its SDK is slow to import

    return mcp_server


def links(scene, chat=ME):
    return re.findall(r"http://\S+/authorize\S+", "\n".join(scene.screen(chat)))


async def use(scene, tool="whoami", chat=None, user=ME, **arguments):
    """Has the model call one of the server's tools, and returns the result that it is given."""
    scene.model.play(Reply(calls=[("call_tool", {"name": f"tracker.{tool}", "arguments": arguments})]))
    answered = len(scene.answers(chat or user))
    scene.ask("/queue {}" if chat else "{}", user, chat)  # in a group, a command needs no mention
    await scene.until(lambda: len(scene.answers(chat or user)) > answered)
    return scene.model.asks[-1].results[-1]


async def say(scene, text, expected, user=ME, chat=None):
    """Sends the text, and waits for a new post that holds the expected words."""

    def posts():
        return [post for post in scene.screen(chat or user) if expected in post]

    earlier = len(posts())
    scene.say(text, user, chat)
    return (await scene.until(lambda: posts()[earlier:]))[0]


@pytest.mark.slow
async def test_a_sign_in_lasts_through_a_restart_and_an_expired_token(world, real):
    async with real.tracker() as (url, accounts):
        configure(world.folder, tracker={"url": url, "trust": True})
        await world.start(http=True, TELEGRAM_ADMINS=ME, guest_grants="mcp")
        await say(world, "/signin", "tracker: not signed in")

        # A guest's turn in a group finds that it needs one. Only the admin gets the link, in private.
        assert "tracker needs a sign-in" in await use(world, chat=GROUP, user=OTHER)
        (link,) = await world.until(lambda: links(world))
        await say(world, "/signin tracker", "only in your private chat", chat=GROUP)
        await say(world, "/signin tracker", "Only an admin", OTHER)
        address = await real.approve(link)
        await say(world, address, "Only an admin", OTHER)
        assert not accounts.access
        reply = await say(world, f"Here: <{address}>", "You are signed in to tracker.")
        assert "has not seen the rest of that message" in reply
        assert await use(world) == "You hold [secret] and [secret]"

        await world.settle()
        await world.restart(http=True)
        assert world.options.mask(accounts.secrets[-1]) == "[secret]"
        accounts.expire_access()
        assert await use(world) == "You hold [secret] and [secret]"
        assert (accounts.refreshes, len(accounts.clients), len(links(world))) == (1, 1, 1)

        # Once it cannot be refreshed, that is told once, whatever restarts.
        accounts.expire_access()
        accounts.refresh.clear()
        assert "the last one has expired" in await use(world)
        await world.settle()
        await world.restart(http=True)
        assert "the last one has expired" in await use(world)
        assert len([post for post in world.screen() if "has expired. Open this link" in post]) == 1
        returned = urlsplit(await real.approve(links(world)[1]))
        assert "not whole" in await world.http.get(f"{returned.path}?code=x&state=y", 400, headers=NOBODY)
        for _ in range(2):
            assert "signed in to tracker" in await world.http.get(f"{returned.path}?{returned.query}", headers=NOBODY)
        assert await use(world, "search", words="bugs") == "Found bugs"
        assert len([post for post in world.screen() if "is now signed in" in post]) == 1

        await say(world, "/signout tracker", "its tokens are revoked")
        assert not accounts.refresh
        assert "tracker needs a sign-in" in await use(world)
        await say(world, f"Q99 What is {link} for?", "A99")
        await world.end()
        world.running = None

    asked = str([ask.body for ask in world.model.asks])
    assert (REMOVED in asked, "/authorize" in asked, links(world, GROUP), links(world, OTHER)) == (True, False, [], [])
    stored = str([world.rows(f"SELECT * FROM {table}") for table in ("messages", "entries", "events", "tokens")])
    assert [secret for secret in accounts.secrets if secret in asked + stored] == []


async def test_a_server_that_registers_no_apps_says_what_to_set(folder, real):
    from mcp.shared.auth import OAuthClientInformationFull

    async with real.tracker(registration=False) as (url, accounts):
        app = {"client_id": "ours", "client_secret": "a-secret-0123456789", "issuer": url.removesuffix("/mcp")}
        configure(folder, bare={"url": url}, known={"url": url, **app})
        loaded = settings.load()
        with storage.open_store() as store:
            sign_ins = mcp_sign_ins.of(loaded.mcp_servers(), loaded, StoredKeyring.open_now(store, loaded.mask))
            with pytest.raises(SignInError, match=f'client_id.*issuer = "{app["issuer"]}"') as raised:
                await sign_ins.link("bare")
            accounts.clients["ours"] = OAuthClientInformationFull(
                redirect_uris=[re.search(r"redirect address (\S+),", str(raised.value))[1]],
                token_endpoint_auth_method="client_secret_post",
                client_id="ours",
                client_secret=app["client_secret"],
            )
            await sign_ins.finish(await real.approve(await sign_ins.link("known")))
            assert await sign_ins.report() == "bare: not signed in\nknown: signed in"
    assert app["client_secret"] in loaded.secrets


async def test_instructions_and_resources_come_in_results(folder, real, monkeypatch):
    async with real.tracker(sign_in=False) as (url, _):
        configure(folder, tracker={"url": url})
        async with equipped() as kit:
            found = await tools.run(kit, "find_tools", query="handbook")
            assert found.startswith("tracker.resources/read: Read one of the server's resources. Among them: docs://")
            assert found.endswith(f"What the server tracker says about using it:\n{real.INSTRUCTIONS}")
            monkeypatch.setattr(mcp, "INSTRUCTION_CHARS", 10)
            assert real.INSTRUCTIONS not in await tools.run(kit, "find_tools", query="search")
            assert real.INSTRUCTIONS in await tools.run(kit, "find_tools", query="zebra", server="tracker")

            def call(tool, **arguments):
                return tools.run(kit, "call_tool", name=f"tracker.resources/{tool}", arguments=arguments)

            assert await call("list") == "docs://handbook (handbook): How we triage\nissue://{number} (issue)"
            assert await call("list", query="ISSUE") == "issue://{number} (issue)"
            assert await call("read", uri="issue://7") == "Issue 7 is open."
            assert (await call("read", uri="docs://none")).startswith("Error: ")
            assert await call("read") == "Error: resources/read needs the argument uri"
            assert await mcp.CallTool(name="tracker.resources/list").question(kit) is None


async def test_one_tap_allows_a_servers_read_only_tools_and_no_others(world, real):
    async def asked_about(name):
        world.model.play(Reply(calls=[("call_tool", {"name": name, "arguments": {"words": "x", "number": 1}})]))
        return await say(world, world.tag(), f"Call {name}")

    async with real.tracker(sign_in=False) as (url, _):
        configure(world.folder, tracker={"url": url}, other={"url": url})
        await world.start()
        assert "puts into their arguments leaves this machine" in await asked_about("tracker.search")
        await say(world, "/approve 1 4", "A1")
        await world.settle()
        await world.restart()
        assert (await use(world)).startswith("You hold")
        assert await use(world, "resources/read", uri="docs://handbook") == "Be brief."
        assert "read-only" not in await asked_about("tracker.close")
        await say(world, "/deny", "A4")
        await asked_about("other.search")
        await say(world, "/allowed", "mcp: every read-only tool of tracker")
        await world.end()
        world.running = None
    first, *later = (ask.body for ask in world.model.asks)
    assert all((body["tools"], body["messages"][0]) == (first["tools"], first["messages"][0]) for body in later)
