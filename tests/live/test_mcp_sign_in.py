"""OAuth between real processes of the gateway and the MCP package's own server, with tokens that really expire."""

import asyncio
import re
from subprocess import PIPE, STDOUT

import httpx2
import pytest

from tests.agents.builtin.mcp.test_sign_ins import links, real, say, use  # noqa: F401  (`real` is a fixture)
from tests.support.model import Reply

pytestmark = pytest.mark.live

LIFE_S = 2


async def visit(address):
    async with httpx2.AsyncClient() as browser:
        return (await browser.get(address)).text


async def log_in(process, real):  # noqa: F811
    """Starts `mcp login`, and returns it with the address that the browser is sent back to."""
    child = await process.spawn("mcp", "login", "tracker", stdin=PIPE, stdout=PIPE, stderr=STDOUT)
    printed = await child.stdout.readuntil(b"press Enter.")
    return child, await real.approve(re.search(r"http://\S+", printed.decode())[0])


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
async def test_a_sign_in_from_a_chat_and_from_the_terminal(process, real, database, request):  # noqa: F811
    await process.prepare()
    if database == "postgres":
        process.env["TURNKEEPER_DATABASE_URL"] = request.getfixturevalue("postgres_url")
    async with real.tracker() as (url, accounts):
        accounts.life_s = LIFE_S
        assert (await process.run("mcp", "add", "tracker", url))[0] == 0
        with (process.folder / "config.toml").open("a") as config:
            config.write("trust = true\n")
        gateway = await process.serve()
        assert "needs a sign-in" in await use(process)
        address = await real.approve((await process.until(lambda: links(process)))[0])
        assert address.startswith(process.url)
        assert "signed in to tracker" in await visit(address)
        assert await use(process) == "You hold [secret] and [secret]"

        gateway.kill()
        await gateway.wait()
        await asyncio.sleep(LIFE_S + 1)
        refreshes = accounts.refreshes
        await process.serve()
        assert await use(process) == "You hold [secret] and [secret]"
        assert (accounts.refreshes > refreshes, len(links(process))) == (True, 1)
        process.model.play(Reply(calls=[("read_file", {"path": str(process.folder / "turnkeeper.db")})]))
        await say(process, "Q90", "A90")
        assert process.model.asks[-1].results[-1].startswith("Error: ")

        # The terminal and the running gateway share the tokens.
        assert "its tokens are revoked" in (await process.run("mcp", "logout", "tracker"))[1]
        assert "needs a sign-in" in await use(process)
        assert re.search(r"warning +mcp +tracker needs a sign-in. Run", (await process.run("doctor"))[1])
        child, address = await log_in(process, real)
        said, _ = await child.communicate(f"oops\n{address}\n".encode())
        assert (b"That is not the address" in said, b"signed in to tracker" in said) == (True, True)
        assert await use(process, "search", words="bugs") == "Found bugs"
        child, address = await log_in(process, real)
        assert ("signed in to tracker" in await visit(address), await child.wait()) == (True, 0)
        assert "tracker is signed in, and offers 3 tools and resources." in (await process.run("doctor"))[1]
        assert "its tokens are revoked" in (await process.run("mcp", "remove", "tracker"))[1]
    assert [secret for secret in accounts.secrets if secret in process.log.read_text()] == []
