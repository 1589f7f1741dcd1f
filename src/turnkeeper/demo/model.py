"""The demo's model: a script that quotes what it was asked, and fails as the switches say."""

import asyncio
import os
import re
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from turnkeeper.agents.builtin.models.clients import Models
from turnkeeper.agents.builtin.models.patience import Timeouts
from turnkeeper.agents.builtin.models.provider import Exchange, Request
from turnkeeper.agents.classify import classify
from turnkeeper.core.failure import Failed
from turnkeeper.core.record import Call, Response, Usage
from turnkeeper.core.text import count, one_line

NAME = "demo:scripted"
THINK_S = 0.6
WRITE_S = 3.0


@dataclass(frozen=True)
class _Error:
    status: int
    text: str
    headers: dict[str, str] = field(default_factory=dict)
    lasts: bool = False  # otherwise its switch goes off after one request


_ERRORS = {
    "outage": _Error(503, "The scripted model is down", lasts=True),
    "rate_limit": _Error(429, "Rate limit reached", {"retry-after": "8"}),
    "overflow": _Error(400, "This model's maximum context length is exceeded"),
}
_ANSWER = """\
This answers {number}:

{quotes}

I am a script, so that is all that I understand. Everything around me is real: write again while I stream, or flip a \
switch, and then look at the timeline.

```python
for message in inbox:  # once, and in order
    await answer(message)
```"""


class ScriptedModels(Models):
    def __init__(self) -> None:
        super().__init__({}, Timeouts(0), time.time)
        self.on: set[str] = set()  # the names of the switches that are on

    async def complete(self, request: Request, on_text: Callable[[str], None]) -> Response:
        await asyncio.sleep(THINK_S)
        for switch, error in _ERRORS.items():
            if switch in self.on:
                if not error.lasts:
                    self.on.remove(switch)
                raise Failed(classify(error.status, error.headers, error.text, time.time()))
        if not request.tools:  # it is asked for a summary
            return Response("Earlier, the person tried the demo, and each message was answered.", model=NAME)
        asked = _open_messages(request)
        if not isinstance(request.messages[-1], Exchange) and "file" in asked[-1].lower():
            return Response("", (Call("look", "list_files", "{}"),), NAME)
        text = _ANSWER.format(number=count(len(asked), "message"), quotes="\n\n".join(f"> {words}" for words in asked))
        pieces = re.findall(r"\s*\S+", text)
        for index, piece in enumerate(pieces):
            if "crash" in self.on and index > len(pieces) * 0.6:
                os.kill(os.getpid(), signal.SIGKILL)
            on_text(piece)
            await asyncio.sleep(WRITE_S / len(pieces))
        return Response(text, model=NAME, usage=Usage(written=len(pieces)))


def _open_messages(request: Request) -> list[str]:
    """Returns the messages since the last answer or /stop. Each begins with a line in brackets that has the time."""
    since: list[str] = []
    for message in request.messages:
        if not isinstance(message, Exchange):
            text = message if isinstance(message, str) else message.text
            since.append(text.rpartition("[Gateway: Stopped")[2])
        elif not message.results:
            since.clear()
    texts = re.split(r"^\[\w{3} \d{4}-.*\]$", "\n".join(since), flags=re.MULTILINE)[1:]
    return [one_line(text, 120) for text in texts] or ["(nothing)"]
