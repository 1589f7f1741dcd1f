"""A model server that fails in every way."""

import asyncio
import itertools
import json
import re

from tests.simulation import mind
from tests.simulation.acp_agent import DIALECTS
from tests.simulation.clock import LIFE, now
from tests.simulation.history import Ask
from turnkeeper.agents.builtin.models.provider import Exchange, cut_off
from turnkeeper.agents.classify import classify
from turnkeeper.core.failure import Failed
from turnkeeper.core.record import Call, Response

ERRORS = {
    "server error": (500, "The server had an error"),
    "rate limit": (429, "Rate limit reached"),
    "overflow": (400, "This model's maximum context length is 8192 tokens"),
    "quota": (429, "Insufficient quota"),
    "bad key": (401, "Incorrect API key provided"),
    "content filter": (400, "Flagged by the content filter"),
    "bad request": (400, "Unknown field"),
}
OUTAGES = {"outage": (5, 60), "long outage": (1000, 1000), "moving quota": (100, 800)}  # how long each may last
WAITS = {"rate limit": (0, 2, 12), "quota": (0, 0, 90), "moving quota": (60,)}  # that Retry-After may give
PARTS = (1, 1, 1, 1, 3)
JOBS = 6  # after which it asks for no more, since each result can lead to others
_STUB = r"\[These [\d,]+ characters[^\]]*file (\S+);[^\]]*\]\n(.*?)\n\[…\]\n"


class Model:
    def __init__(self, luck, history):
        self.luck, self.history = luck, history
        self.files = {}  # messages that were too big
        self._numbers, self._outage = itertools.count(1), None
        self.tools, self.guarded = luck.choice((0, 0.3, 0.6)), 0.4 * luck.has("approvals", 0.5)
        self.names = ["work", "look"]
        if luck.has("notes", 0.5):
            self.names += "remember", "search_history"
        if luck.has("job tools", 0.5):
            self.names += "shell", "shell", "delegate", "delegate", "job"
        self.command_s, self.background = (0.2, 3, 25, 45), 0.5
        if luck.has("long commands", 0.08):
            self.names, self.command_s = ["shell"], (25, 45)
        if luck.always & {"tools", "approvals", "notes", "job tools", "long commands"}:
            self.tools = 0.5

    async def load(self, name):
        return None

    async def complete(self, request, on_text, on_begin):
        self.history.asks.append(ask := Ask(request.name, list(_flat(request, self.files)), now(), bool(request.tools)))
        ask.unspoken = "\n".join([request.system, *_arguments(request)])
        ask.open, ask.is_stale = mind.open_in(ask), LIFE.get().cut_off
        LIFE.get().on_end.append(end := lambda: setattr(ask, "until", ask.until or now()))
        try:
            await asyncio.sleep(self.luck.choice((0.05, 0.5, 1, 2, 4)))
            self._fail(ask)
            if self.luck.strikes("empty answer"):
                ask.failure = "empty answer"
                return Response("")
            response = self._response(ask)
            on_begin()
            await self._stream(ask, response.text, on_text)
            ask.reply, ask.calls = response.text, [call.id for call in response.calls]
            return response
        finally:
            end()

    def _fail(self, ask):
        luck = self.luck
        if self._outage is None and (outage := next(filter(None, map(luck.strikes, OUTAGES)), None)):
            self._outage = outage
            outage.until += luck.uniform(*OUTAGES[outage.kind])
        if self._outage and now() < self._outage.until:
            moves = self._outage.kind == "moving quota"
            kind = "moving quota" if moves else luck.choice(("server error", "rate limit"))
        elif any("POISON" in text for _, text, _ in ask.messages):
            kind = "content filter"
        elif not (kind := next(filter(luck.strikes, ERRORS), None)):
            return
        ask.failure, (status, words) = kind, ERRORS[kind.removeprefix("moving ")]
        ask.wait = luck.choice(WAITS.get(kind, (0,)))
        headers = {"retry-after": str(ask.wait)} if ask.wait else {}
        raise Failed(classify(status, headers, {"error": {"message": f"{words}. FAULT"}}, now()))

    def _response(self, ask):
        luck = self.luck
        if not ask.tools:
            return Response(mind.summary(ask.text))
        if luck.random() >= self.tools:
            if ask.task.startswith("T") and luck.random() < 0.25:
                return Response(mind.SILENT)
            return Response(mind.answer(ask.open, next(self._numbers), luck.choice(PARTS)))
        calls = tuple(self._call(ask, next(self._numbers)) for _ in range(luck.randint(1, 3)))
        return Response(luck.choice(("", f"Looking. [r{next(self._numbers)}.1/1]")), calls)

    def _call(self, ask, number):
        luck, name = self.luck, self.luck.choice(self.names)
        if name in ("shell", "delegate") and len(self.history.jobs) >= JOBS:
            name = "look"
        if name == "shell":
            arguments = {
                "command": f"J{self.history.add_job(now(), ask, f'c{number}').number}",
                "seconds": luck.choice(self.command_s),
                "background": luck.random() < self.background,
                "guarded": luck.random() < self.guarded,
            }
        elif name == "delegate":
            task = f"J{self.history.add_job(now(), ask, f'c{number}').number}"
            arguments = {"task": task, "agent": luck.choice(("",) * 6 + DIALECTS)}
        elif name == "job":
            action = luck.choice(("list", "read", "wait", "stop"))
            arguments = {"action": action, "number": luck.randint(1, 3), "seconds": 2}
        elif name == "remember":
            arguments = {"text": f"N{number}"}
        elif name == "search_history":
            arguments = {"query": mind.FAREWELL}
        else:
            guarded = name == "work" and luck.random() < self.guarded
            arguments = {"seconds": luck.choice((0, 0.2, 2, 9)), "guarded": guarded, "detail": f"X{number}"}
        return Call(f"c{number}", name, json.dumps({"call": f"c{number}", **arguments}))

    async def _stream(self, ask, text, on_text):
        seconds, half = self.luck.choice((0, 0, 0.4, 1.1, 4)), text.rfind(" ", 0, len(text) // 2) + 1
        ask.spoke_at = now()
        for piece in (text[:half], text[half:]):
            if piece:
                on_text(piece)
            await asyncio.sleep(seconds / 2)
        self.luck.cue.set()
        self.luck.response_ends.set()
        await asyncio.sleep(self.luck.choice((0, 0.002, 0.01)))
        if self.luck.strikes("cut stream"):
            ask.failure = "cut stream"
            raise cut_off()


def _whole(message, files):
    """As if the model had read the files. A stub shows as much of the end as of the beginning."""
    for stub in reversed(list(re.finditer(_STUB, message, re.DOTALL))):
        message = message[: stub.start()] + files[stub[1]] + message[stub.end() + len(stub[2]) :]
    return message


def _arguments(request):
    exchanges = (message for message in request.messages if isinstance(message, Exchange))
    return [call.arguments for exchange in exchanges for call in exchange.response.calls]


def _flat(request, files):
    """As if it had read each message that went to a file."""
    for message in request.messages:
        if isinstance(message, Exchange):
            yield "assistant", message.response.text, [call.id for call in message.response.calls]
            for call, result in zip(message.response.calls, message.results, strict=True):
                yield "tool", f"{json.loads(call.arguments)['call']}: {result.text}", [result.call_id]
        else:
            yield "user", _whole(message, files), []
