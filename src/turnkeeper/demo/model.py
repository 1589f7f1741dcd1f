"""The demo's model: a script that quotes what it was asked, and fails as the switches say."""

import asyncio
import json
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
SHORT_WRITE_S = 0.5
JOB_THINK_S = 2.0  # more, so that the chat can be seen to go on meanwhile

JOB_CRASH = "job_crash"  # as the switch "crash", but only in a sub-agent's answer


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
_RESULT = re.compile(r"^\[Gateway: Job (\d+) has ended", re.MULTILINE)
_TASK = "Look through the workspace, and say what is in it."
_HANDED_ON = "A sub-agent is on it. We can go on talking meanwhile."
_FINDINGS = "I listed the workspace in my first step, and wrote this in my second. It is a new one, made for the demo."
_REPORT = "Job {number} is done. Its timeline shows each step that it took, and it reports:\n\n> {findings}"


class ScriptedModels(Models):
    def __init__(self) -> None:
        super().__init__({}, Timeouts(0), time.time)
        self.on: set[str] = set()  # the names of the switches that are on

    async def complete(
        self, request: Request, on_text: Callable[[str], None], on_begin: Callable[[], None] = lambda: None
    ) -> Response:
        await asyncio.sleep(THINK_S)
        for switch, error in _ERRORS.items():
            if switch in self.on:
                if not error.lasts:
                    self.on.remove(switch)
                raise Failed(classify(error.status, error.headers, error.text, time.time()))
        on_begin()
        if not request.tools:  # it is asked for a summary
            return Response("Earlier, the person tried the demo, and each message was answered.", model=NAME)
        if _is_sub_agents(request):
            return await self._work_in_background(request, on_text)
        last = request.messages[-1]
        if isinstance(last, Exchange) and any(call.name == "delegate" for call in last.response.calls):
            return await _write(_HANDED_ON, SHORT_WRITE_S, on_text)
        asked = _open_messages(request)
        reports = [_REPORT.format(number=number, findings=_FINDINGS) for number in _jobs_done(request)]
        if reports and not asked:
            return await _write("\n\n".join(reports), SHORT_WRITE_S, on_text)
        asked = asked or ["(nothing)"]
        if not isinstance(last, Exchange) and "sub-agent" in asked[-1].lower():
            return Response("", (Call("hand", "delegate", json.dumps({"task": _TASK})),), NAME)
        if not isinstance(last, Exchange) and "file" in asked[-1].lower():
            return Response("", (Call("look", "list_files", "{}"),), NAME)
        text = _ANSWER.format(number=count(len(asked), "message"), quotes="\n\n".join(f"> {words}" for words in asked))
        return await _write("\n\n".join([*reports, text]), WRITE_S, on_text, lambda: "crash" in self.on)

    async def _work_in_background(self, request: Request, on_text: Callable[[str], None]) -> Response:
        """Plays a sub-agent, which calls a tool in its first step and answers in its second."""
        if not any(isinstance(message, Exchange) for message in request.messages):
            await asyncio.sleep(JOB_THINK_S)
            return Response("", (Call("look", "list_files", "{}"),), NAME)
        return await _write(_FINDINGS, WRITE_S, on_text, lambda: JOB_CRASH in self.on)


async def _write(
    text: str, seconds: float, on_text: Callable[[str], None], crashes: Callable[[], bool] = lambda: False
) -> Response:
    pieces = re.findall(r"\s*\S+", text)
    for index, piece in enumerate(pieces):
        if crashes() and index > len(pieces) * 0.6:
            os.kill(os.getpid(), signal.SIGKILL)
        on_text(piece)
        await asyncio.sleep(seconds / len(pieces))
    return Response(text, model=NAME, usage=Usage(written=len(pieces)))


def _is_sub_agents(request: Request) -> bool:
    first = request.messages[0]
    return isinstance(first, str) and "You work on the task below in the background" in first


def _jobs_done(request: Request) -> list[str]:
    """Returns the numbers of the jobs whose results have yet to be answered."""
    return _RESULT.findall(_unanswered(request))


def _open_messages(request: Request) -> list[str]:
    """Returns the person's unanswered messages. Each begins with a line in brackets that has the time."""
    texts = re.split(r"^\[\w{3} \d{4}-.*\]$", _unanswered(request), flags=re.MULTILINE)[1:]
    return [one_line(text.partition("[Gateway: ")[0], 120) for text in texts]


def _unanswered(request: Request) -> str:
    """Returns all that came since the last answer or /stop."""
    since: list[str] = []
    for message in request.messages:
        if not isinstance(message, Exchange):
            text = message if isinstance(message, str) else message.text
            since.append(text.rpartition("[Gateway: Stopped")[2])
        elif not message.results:
            since.clear()
    return "\n".join(since)
