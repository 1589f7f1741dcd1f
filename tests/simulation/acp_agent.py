"""An ACP agent in each dialect. It stands where its process would, and speaks JSON-RPC to the real client."""

import asyncio
import itertools
import re

from tests.simulation import mind
from tests.simulation.clock import LIFE, now
from tests.simulation.history import Prompt, Run, tags
from turnkeeper.core.failure import Failure, Kind

DIALECTS = ("steering", "lazurio", "plain")
STEER_WAIT_S = 10  # for which the gateway awaits the reply to a steer
OPTIONS = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "reject_once")]


class Machine:
    """What the agents' processes share, and what outlives them."""

    def __init__(self, luck, history):
        self.luck, self.history, self.sessions, self.numbers = luck, history, set(), itertools.count(1001)
        self.tools, self.steer_delays, self.answering = (
            0.5 * luck.has("tools", 0.5),
            (0, 0.002, 0.03, 0.4),
            asyncio.Event(),
        )


class Refusal(Exception):
    pass


class Process:
    last_words = ""

    def __init__(self, dialect, machine):
        self.dialect, self.machine, self.luck = dialect, machine, machine.luck
        self.ended, self.exited = False, asyncio.Event()
        self._output, self._tasks, self._replies = asyncio.Queue(), [], {}
        self._began, self._session, self._steers = now(), "", set()
        self._prompt, self._turn, self._steered = None, None, []
        self._ignored_a_steer_in = None  # that prompt
        self._boot_s = self.luck.uniform(2, 12) if self.luck.strikes("cold agent") else 0.1
        LIFE.get().on_end.append(self._close_prompt)

    async def send(self, message):
        if self.ended:
            if "method" in message:
                raise ConnectionError
            return  # as the real transport drops a reply that nobody can read
        if "method" not in message:
            self._replies.pop(message["id"]).put_nowait(message.get("result"))
        elif "id" in message:
            self._tasks.append(asyncio.create_task(self._serve(message)))
        elif message["method"] == "session/cancel" and self._turn and not self.luck.strikes("agent ignores a cancel"):
            self._turn.cancel()

    async def receive(self):
        return await self._output.get()

    def end(self):
        self.ended = True
        for task in self._tasks:
            task.cancel()
        self._close_prompt()
        self._output.put_nowait(None)
        self.exited.set()

    async def close(self):
        self.end()

    async def post_mortem(self):
        return Failure(Kind.AGENT, "it exited. FAULT")

    def _close_prompt(self):
        if self._prompt:
            if self._prompt is self._ignored_a_steer_in:  # it is still given time to reply
                self._keeps_waiting(STEER_WAIT_S)
            self._prompt.until, self._prompt = now(), None

    def _write(self, **message):
        if not self.ended:
            self._output.put_nowait({"jsonrpc": "2.0", **message})

    def _update(self, kind, **fields):
        update = {"sessionUpdate": kind, **fields}
        self._write(method="session/update", params={"sessionId": self._session, "update": update})

    def _say(self, text):
        self._update("agent_message_chunk", content={"type": "text", "text": text})

    def _keeps_waiting(self, seconds):
        self.machine.history.agent_waits.append((now(), now() + seconds))

    async def _serve(self, request):
        delay = self.luck.choice(self.machine.steer_delays) if "steer" in request["method"] else 0
        self._keeps_waiting(delay)
        await asyncio.sleep(delay)
        try:
            result = await getattr(self, "_on_" + request["method"].rpartition("/")[2])(request["params"])
        except Refusal as refusal:
            self._write(id=request["id"], error={"code": -32603, "message": str(refusal)})
        else:
            self._write(id=request["id"], result=result)

    async def _on_initialize(self, _):
        self._keeps_waiting(self._boot_s)
        await asyncio.sleep(self._boot_s)
        capabilities = {"loadSession": True, "_meta": {"lazurio.activeSteer": int(self.dialect == "lazurio")}}
        meta = {"steering": {"supported": self.dialect == "steering"}}
        return {"protocolVersion": 1, "agentCapabilities": capabilities, "_meta": meta}

    async def _on_new(self, _):
        self._session = f"s{next(self.machine.numbers)}"
        self.machine.sessions.add(self._session)
        return {"sessionId": self._session}

    async def _on_load(self, params):
        if params["sessionId"] not in self.machine.sessions or self.luck.strikes("agent forgets"):
            self.machine.sessions.discard(params["sessionId"])
            raise Refusal("No such session")
        self._session = params["sessionId"]
        self._say("A replay of A0")
        return {}

    async def _prompt_turn(self, prompt):
        luck = self.luck
        await asyncio.sleep(luck.choice((0.05, 1, 5)))
        if luck.strikes("agent rate limited"):
            prompt.failure = "rate limit"
            raise Refusal("Rate limit reached. FAULT")
        if luck.random() < self.machine.tools:
            await self._use_tool(prompt)
        if luck.strikes("agent dies"):
            self.end()
        if luck.random() < 0.3:
            self._say("Let me see. ")
            await asyncio.sleep(luck.choice((0.2, 3)))
        luck.cue.set()
        self.machine.answering.set()
        self.machine.answering.clear()
        await asyncio.sleep(luck.choice((0, 0.01, 0.05)))

    async def _use_tool(self, prompt):
        call, guarded = f"c{next(self.machine.numbers)}", self.luck.random() < 0.4
        prompt.acted_at = now()
        self._update("tool_call", toolCallId=call, title="Work", rawInput={"command": call})
        if guarded:
            reply = self._replies[call] = asyncio.Queue()
            params = {"sessionId": self._session, "toolCall": {"toolCallId": call}, "options": OPTIONS}
            self._write(id=call, method="session/request_permission", params=params)
        if not guarded or ((await reply.get()) or {}).get("outcome", {}).get("optionId") == "allow_once":
            self.machine.history.runs.append(Run(call, now(), guarded))
            await asyncio.sleep(self.luck.choice((0.1, 2)))
        self._update("tool_call_update", toolCallId=call, status="completed")

    async def _on_prompt(self, params):
        text = params["prompt"][0]["text"]
        steerable_at = None if self.dialect == "plain" else now() + self.luck.choice((0, 0.5, 2, 4))
        prompt = self._prompt = Prompt(text, now(), self._began, steerable_at)
        self.machine.history.prompts.append(prompt)
        self._began, self._steered = None, []
        prompt.open = mind.open_tags(prompt, _asked(text), prompt.results)
        self._turn = asyncio.create_task(self._prompt_turn(prompt))
        self._tasks.append(self._turn)
        await asyncio.wait([self._turn])
        turn, self._turn = self._turn, None
        self._close_prompt()
        if turn.cancelled():
            return {"stopReason": "cancelled"}
        turn.result()
        prompt.reply = mind.answer(prompt.open + self._steered, next(self.machine.numbers))
        self._say(prompt.reply)
        return {"stopReason": "end_turn"}

    async def _on_steering(self, params):
        text = params["prompt"][0]["text"]
        if not self._prompt and self.luck.strikes("steer opens a turn", text=text):
            reply = mind.answer([("Q", number) for number in _asked(text)], next(self.machine.numbers))
            asyncio.get_running_loop().call_later(1, self._say, reply)
            return {"outcome": "startedNewTurn"}
        return {"outcome": "injected" if await self._take(text) else "promptRequired"}

    async def _on_steer(self, params):
        taken = params["messageId"] in self._steers or await self._take(params["text"], params["messageId"])
        return {"steered": taken}

    async def _take(self, text, key=None):
        if taken := bool(self._prompt) and now() >= self._prompt.steerable_at:
            self._steered += (("Q", number) for number in _asked(text))
            self._steers.add(key)
        if self.luck.strikes("steer unanswered", text=text):
            self._ignored_a_steer_in = self._prompt
            self._keeps_waiting(STEER_WAIT_S)
            await asyncio.Event().wait()
        return taken


def _asked(text):
    return tags("Q", mind.addressed(re.sub(r"(?s)\A.*\[Gateway: end of that\.\]", "", text)))
