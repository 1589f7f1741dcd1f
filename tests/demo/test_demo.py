import re
from pathlib import Path

import aiohttp
import pytest

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("forks")]  # one worker, so one fork server


@pytest.mark.slow
async def test_the_demo_needs_no_key_survives_its_crashes_and_leaves_nothing(process, tmp_path):
    child = await process.serve("demo", TMPDIR=str(tmp_path))
    _, token = await process.run(
        "token", TURNKEEPER_HOME=re.search(r"TURNKEEPER_HOME=(.*)", process.log.read_text())[1]
    )
    async with aiohttp.ClientSession(process.url, headers={"authorization": f"Bearer {token.strip()}"}) as http:

        async def call(method, path):
            async with http.request(method, path) as response:
                return await response.json()

        assert len((await call("GET", "/ui/state"))["demo"]["switches"]) == 5
        chat = (await call("POST", "/ui/demo/stories/crash"))["chat"]
        await process.until(lambda: process.log.read_text().count("Open http") == 2)
        other = (await call("POST", "/ui/demo/stories/job"))["chat"]
        await process.until(lambda: process.log.read_text().count("Open http") == 3)
        async with http.get(f"/ui/chats/{other}/events") as stream:
            while b"Job 1 is done" not in (line := await stream.content.readline()) or b'"delivered"' not in line:
                assert line
        steps = [event["kind"] for event in (await call("GET", "/ui/jobs/1"))["events"]]
        assert steps == ["asked", "tool", "asked", "resumed", "asked"]

        async with http.get(f"/ui/chats/{chat}/events") as stream:
            while b'"delivered"' not in (line := await stream.content.readline()):
                assert line
        posts = [event["post"] for event in (await call("GET", f"/ui/chats/{chat}"))["events"] if event["post"]]
        assert len({post["id"] for post in posts if post["kind"] == "answer"}) == 1
        assert re.search("Resumed after.*delivered", (await call("GET", "/ui/conversations/1/why/1"))["text"], re.S)
    child.terminate()
    assert await child.wait() == 0
    assert token.strip() not in process.log.read_text()
    assert not process.model.asks + process.telegram.calls
    assert not [*Path(tmp_path).glob("turnkeeper-demo-*"), *process.folder.iterdir()]
