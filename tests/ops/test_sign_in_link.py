"""The link that signs in, and the token that it stands for."""

import asyncio
import re

import aiohttp
import pytest

from tests.cli.test_command_line import assert_one_line
from tests.server.test_guard import NOBODY
from tests.support.loop import now
from tests.support.nodes import Nodes
from turnkeeper.store.queries import link_codes

forks = pytest.mark.xdist_group("forks")


async def signs_in(link):
    """Returns whether a new browser that opens the link gets the page."""
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as browser, browser.get(link) as page:
        return (page.status, page.url.path) == (200, "/")


async def works(url, token):
    async with aiohttp.request("GET", f"{url}/v1/models", headers={"authorization": f"Bearer {token}"}) as response:
        return response.status == 200


async def printed(process, *arguments, **env):
    status, output = await process.run(*arguments, **env)
    assert status == 0, output
    return output.split()[0]


@forks
async def test_no_start_logs_the_token_and_each_link_works_once(process):
    assert_one_line(await process.run("open"), "is not running")
    child = await process.serve(TURNKEEPER_LOG_LEVEL="debug", TURNKEEPER_MODEL="")
    token, code = await printed(process, "token"), process.link.partition("code=")[2]
    assert [await works(process.url, key) for key in (token, code)] == [True, False]
    assert code not in str(process.rows("SELECT * FROM tokens"))
    assert [await signs_in(process.link) for _ in range(2)] == [True, False]
    link = await printed(process, "open", TURNKEEPER_PORT="0")
    assert [await signs_in(link) for _ in range(2)] == [True, False]

    renewed, used = await printed(process, "token", "--new"), process.link
    child.kill()
    await child.wait()
    await process.serve()
    assert [await works(process.url, key) for key in (token, renewed)] == [False, True]
    assert [await signs_in(link) for link in (used, process.link)] == [False, True]
    assert not re.search(f"{token}|{renewed}", process.log.read_text())


@forks
async def test_a_token_from_the_settings(process):
    await process.serve(TURNKEEPER_TOKEN="mine-0123456789")
    assert not re.search("mine-0123456789|code=", process.log.read_text())
    assert await printed(process, "token", TURNKEEPER_TOKEN="mine-0123456789") == "mine-0123456789"
    assert_one_line(await process.run("token"), "has its token from TURNKEEPER_TOKEN")
    assert_one_line(await process.run("open", "localhost:8470"), "not an address")
    assert await signs_in(await printed(process, "open"))


@pytest.mark.slow
@forks
async def test_a_link_works_once_among_all_nodes(process, postgres_url):
    nodes = Nodes(process, postgres_url, TELEGRAM_BOT_TOKEN="")
    await nodes.add(2)
    urls = re.findall(r"Open (\S+)/signin", nodes.logs())
    link = await printed(process, "open", f"{urls[1]}/#/overview")  # from a home that no node has
    assert link.startswith(f"{urls[1]}/signin?code=")
    assert sorted(await asyncio.gather(signs_in(link), signs_in(link.replace(urls[1], urls[0])))) == [False, True]
    token = await printed(process, "token")
    assert [await works(url, token) for url in urls] == [True, True]
    assert token not in nodes.logs()


@pytest.mark.both_databases
async def test_a_code_expires_and_only_a_visit_uses_it_up(world):
    await world.start(http=True)

    def link(age_s):
        return "/signin?code=" + world.store.run_now(lambda tx: link_codes.issue(tx, now() - age_s))

    for age_s in (link_codes.LIFE_S + 1, -3600):  # the second is from before the clock was set back
        assert "has been used, or is too old" in await world.http.get(link(age_s), 401, headers=NOBODY)
    await world.http.get("/signin?code=%00%ff", 401, headers=NOBODY)
    link(2 * link_codes.LIFE_S + 1)
    fresh = link(link_codes.LIFE_S - 5)
    assert world.rows("SELECT count(*) FROM tokens WHERE name LIKE 'link code%'") == [(1,)]
    await world.http.call("HEAD", fresh, headers=NOBODY)
    async with world.http.request("GET", fresh, NOBODY) as response:
        cookie = response.headers["set-cookie"].partition(";")[0]
    await world.http.get(fresh, 303, headers=NOBODY | {"cookie": cookie})
    await world.http.get(fresh, 401, headers=NOBODY)
