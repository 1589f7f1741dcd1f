"""Takeover, throughput and the database's cost. It prints figures, and judges none."""

import asyncio
import os
import re
import statistics
import time
from contextlib import closing
from pathlib import Path

import aiohttp
import pytest

from tests.support import postgres
from tests.support.model import Reply
from tests.support.nodes import Nodes

pytestmark = pytest.mark.bench

CHATS, SECONDS, TOKEN = 40, 12, "bench-0123456789"


def cpu(pid):
    """Its seconds and its children's, on Linux."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK") + sum(map(cpu, children))


async def test_takeover(process):
    """From the SIGKILL of the node that polls until its open turns are asked again, and until Telegram is polled."""
    process.model.script = lambda ask: Reply("Never", wait=1000)
    with closing(postgres.Server(synced=True)) as server:
        nodes, turns, polls = Nodes(process, server.new()), [], []
        await nodes.add(2)
        for _ in range(5):
            await asyncio.sleep(2)
            for user in nodes.people:
                process.say("/stop", user), process.ask(user=user)
            await asyncio.sleep(3)
            ((lost,),) = nodes.rows(
                "SELECT count(*) FROM conversations JOIN pollers USING (owner) WHERE pollers.channel = 'telegram'"
            )
            asked, polled, began = len(process.model.asks), len(process.telegram.called("getUpdates")), time.time()
            nodes.running.remove(killed := nodes.poller())
            killed.kill()
            await process.until(
                lambda n=asked + lost, p=polled: (
                    process.model.asks[n - 1 :] and process.telegram.called("getUpdates")[p:]
                )
            )
            turns += [process.model.asks[asked + lost - 1].at - began] * bool(lost)
            polls.append(process.telegram.called("getUpdates")[polled].at - began)
            await nodes.add()
    for what, seconds in (("Its last turn goes on", turns), ("Its bot is polled", polls)):
        print(
            f"\n{what} after: median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s, of {len(seconds)}"
        )


@pytest.mark.parametrize("count", [1, 2, 3])
async def test_throughput(process, count):
    """Through the HTTP API, which has no flood limit. Each chat asks again when it is answered, at any node."""
    process.model.script = lambda ask: Reply("A short answer, as a model might give to a short question.")
    with closing(postgres.Server(synced=True)) as server:
        nodes = Nodes(process, server.new(), TELEGRAM_BOT_TOKEN="", TURNKEEPER_TOKEN=TOKEN)
        await nodes.add(count)
        urls = [re.search(r"http://\S+", child.log.read_text())[0] for child in nodes.running]

        async def chat(http, number, until):
            api = f"{urls[number % count]}/v1/conversations/c{number}"
            cursor = (await (await http.get(f"{api.replace('v1/conversations', 'ui/chats')}")).json())["cursor"]
            async with http.get(f"{api}/events?after={cursor}", headers={"accept": "text/event-stream"}) as events:
                while time.time() < until:
                    (await http.post(f"{api}/messages", json={"text": "A short question?"})).release()
                    while b'"delivered"' not in (line := await events.content.readline()):
                        assert line, f"A node has ended its stream.\n{nodes.logs()}"

        def reading():
            sizes = "SELECT count(*), pg_database_size(current_database()), pg_current_wal_lsn() - '0/0' FROM turns"
            gateway = sum(cpu(child.pid) for child in nodes.running)
            return time.time(), gateway, cpu(server.process.pid), *map(int, nodes.rows(sizes)[0])

        headers, connector = {"authorization": f"Bearer {TOKEN}"}, aiohttp.TCPConnector(limit=0)
        async with aiohttp.ClientSession(headers=headers, connector=connector) as http:
            for seconds in (2, SECONDS):
                before = reading()
                await asyncio.gather(*(chat(http, number, time.time() + seconds) for number in range(CHATS)))
        took, gateway, database, turns, size, wal = (
            after - start for after, start in zip(reading(), before, strict=True)
        )
    print(
        f"\n{count} nodes: {turns / took:.1f} turns a second. Each: {gateway / turns * 1000:.1f} ms of the nodes' CPU, "
        f"{database / turns * 1000:.1f} ms of the database's, "
        f"{size / turns / 1000:.1f} kB stored, {wal / turns / 1000:.1f} kB of WAL"
    )
