"""The demo's ACP agent: it takes its time to start, and then quotes the prompt that it got."""

import json
import sys
import time
from typing import Any

START_S = 6
WORK_S = 1.5

_RESULTS: dict[str, Any] = {
    "initialize": {"protocolVersion": 1, "agentCapabilities": {"sessionCapabilities": {"resume": {}}}},
    "session/new": {"sessionId": "demo"},
    "session/prompt": {"stopReason": "end_turn"},
}


def _send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def _answer(prompt: str) -> None:
    time.sleep(WORK_S)
    quoted = "\n".join(f"> {line}" for line in prompt.splitlines()[-12:])
    text = f"I am a scripted ACP agent, and took {START_S} s to start. My one prompt was:\n\n{quoted}"
    update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
    _send(method="session/update", params={"sessionId": "demo", "update": update})


if __name__ == "__main__":
    time.sleep(START_S)
    for request in map(json.loads, sys.stdin):
        if request.get("method") == "session/prompt":
            _answer(request["params"]["prompt"][0]["text"])
        if "id" in request:
            _send(id=request["id"], result=_RESULTS.get(request["method"], {}))
