"""`turnkeeper acp`, driven by the SDK's own client, which checks every message against the schema."""

import asyncio
import os
import re
from pathlib import Path
from subprocess import PIPE

import acp
import pytest
from acp.schema import AllowedOutcome, RequestPermissionResponse, TextContentBlock

from tests.engine.features.test_jobs import delegate, play, states
from tests.support.model import Reply, write

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("forks")]  # one worker, so one fork server

IDLE = {"_meta": {"steering": {"idleBehavior": "promptRequired"}}}


class Editor:
    def __init__(self):
        self.updates, self.requests = [], []

    async def start(self, process, **env):
        self.child = await process.spawn("acp", env=env, stdin=PIPE, stdout=PIPE)
        self.agent = acp.connect_to_agent(self, self.child.stdin, self.child.stdout)
        self.greeting = await self.agent.initialize(protocol_version=1)
        return self

    async def new(self):
        self.session = (await self.agent.new_session(cwd="/", mcp_servers=[])).session_id

    async def prompt(self, text):
        self.updates.clear()
        return (
            await self.agent.prompt(session_id=self.session, prompt=[TextContentBlock(type="text", text=text)])
        ).stop_reason

    async def steer(self, text):
        params = {"sessionId": self.session, "prompt": [{"type": "text", "text": text}], **IDLE}
        return (await self.agent.ext_method("session/steering", params))["outcome"]

    async def quit(self):
        self.child.stdin.close()
        assert await self.child.wait() == 0
        await self.agent.close()

    def said(self):
        return [update.content.text for update in self.updates if update.session_update.endswith("message_chunk")]

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)

    async def request_permission(self, options, session_id, tool_call, **_):
        self.requests.append(tool_call)
        return RequestPermissionResponse(outcome=AllowedOutcome(outcome="selected", option_id=options[0].option_id))


@pytest.mark.slow
async def test_an_editor_streams_steers_cancels_and_loads_again(process, agent):
    editor = await Editor().start(process)
    assert editor.greeting.field_meta == {"steering": {"supported": True}}
    await editor.new()
    process.model.think = 1
    early = asyncio.create_task(editor.steer("Q2"))
    await asyncio.sleep(0.1)
    assert await editor.prompt("Q1") == "end_turn"
    assert (await early, editor.said()) == ("injected", ["A1 A2"])
    assert await editor.steer("Q9") == "promptRequired"

    process.model.think, long = 0, "word " * 40 + "A3"
    process.model.play(Reply(long, seconds=2), Reply("Never", wait=1000))
    await editor.prompt("Q3")
    assert ("".join(editor.said()), len(editor.said()) > 1) == (long, True)
    prompt = asyncio.create_task(editor.prompt("Forget it"))
    await process.until(lambda: "Forget it" in process.model.asks[-1].text())
    await editor.agent.cancel(session_id=editor.session)
    assert await prompt == "cancelled"

    second = await Editor().start(process, TURNKEEPER_AGENT=agent.setting(turn_s=1))
    for session, cause in ((editor.session, "another editor"), ("0" * 32, "No such"), ("../x", "No such")):
        with pytest.raises(acp.RequestError, match=cause):
            await second.agent.load_session(cwd="/", session_id=session, mcp_servers=[])
    await editor.quit()
    second.session = editor.session
    await second.agent.load_session(cwd="/", session_id=editor.session, mcp_servers=[])
    assert second.said() == ["Q1", "Q2", "A1 A2", "Q3", long, "Forget it"]

    assert await second.prompt("ASK Q4") == "end_turn"
    assert [request.content[0].content.text for request in second.requests] == ["```\nrm -rf *build*\n```"]
    assert (agent.got("outcome"), second.said()) == ([{"one": "allow_once"}], ["A4"])
    with pytest.raises(acp.RequestError, match="must have text"):
        await second.prompt(" ")
    await second.quit()


async def test_a_prompt_stays_open_for_its_job_and_a_cancel_stops_both(process):
    editor = await Editor().start(process)
    await editor.new()
    play(process, [Reply(calls=[delegate("Look")])], [Reply(calls=[write("AGENTS.md")], wait=0.5), Reply("Q9")])
    assert await editor.prompt("Q1") == "end_turn"
    assert (re.findall(r"A\d", "".join(editor.said())), len(editor.requests)) == (["A1", "A9"], 1)

    play(process, [Reply(calls=[delegate("Look")])], [Reply("Never", wait=1000)])
    prompt = asyncio.create_task(editor.prompt("Q2"))
    await process.until(lambda: "A2" in "".join(editor.said()))
    await editor.agent.cancel(session_id=editor.session)
    assert (await prompt, states(process)) == ("cancelled", ["done", "stopped"])
    await editor.quit()


@pytest.mark.slow
@pytest.mark.parametrize("end", ["stdin", "stdout"])
async def test_a_file_in_place_of_a_pipe_is_refused_in_one_line(process, tmp_path, end):
    process.forked = False
    with (Path(os.devnull) if end == "stdin" else tmp_path / "out").open("w+b") as file:
        child = await process.spawn("acp", **{"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, end: file})
    assert await asyncio.wait_for(child.wait(), 60) == 1
    [line] = (await child.stderr.read()).decode().splitlines()
    assert "needs pipes" in line
