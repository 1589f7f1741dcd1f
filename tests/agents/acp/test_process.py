"""An ACP agent's process as a transport."""

import os

import pytest

from turnkeeper.agents.acp.process import Launch, Process


@pytest.mark.real_time
async def test_a_reply_to_a_dead_agent_is_dropped_and_a_request_fails(tmp_path):
    process = await Process.start("brief", Launch(("true",), {"PATH": os.environ["PATH"]}), str(tmp_path))
    assert await process.receive() is None
    process.stdin.close()
    await process.stdin.wait_closed()
    await process.send({"id": 1, "result": {}})
    with pytest.raises(ConnectionError):
        await process.send({"id": 2, "method": "session/prompt"})
    process.end()
