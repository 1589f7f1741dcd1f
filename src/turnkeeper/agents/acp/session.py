"""Talks to one running agent in its one ACP session, and handles all that it sends us."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from acp import PROTOCOL_VERSION, RequestError
from acp.connection import Connection

from turnkeeper.agents.acp import dialects, forms
from turnkeeper.agents.acp.activity import Activity
from turnkeeper.agents.acp.briefing import Briefing
from turnkeeper.agents.acp.choices import Choices
from turnkeeper.agents.acp.meter import Meter
from turnkeeper.agents.acp.process import Process
from turnkeeper.agents.acp.tool_server import ToolServer
from turnkeeper.agents.acp.toolbox import Toolbox
from turnkeeper.core.acp import AcpSession
from turnkeeper.core.failure import Failed, Failure, Kind
from turnkeeper.core.record import Call, Result, failed
from turnkeeper.core.steps import AcpStep

log = logging.getLogger(__name__)

Json = dict[str, Any]
T = TypeVar("T")

AUTH_REQUIRED = -32000


@dataclass(frozen=True)
class Timing:
    start_s: float = 120  # for each request before the prompt; npx may have to download the agent
    idle_s: float = 900
    cancel_s: float = 5
    quiet_s: float = 3  # ends what an agent says outside a prompt
    work_s: float = 6 * 3600  # how long a silent agent is believed to be at work


class Session:
    def __init__(self, process: Process, link: AcpSession, timing: Timing) -> None:
        self.process = process
        self.agent = link.agent
        self.folder = link.folder
        self.timing = timing
        self.connection = Connection(self._handle, process)
        self.id = ""
        self.capabilities: Json = {}
        self.dialect: dialects.Dialect | None = None
        self.activity = Activity()
        self.choices = Choices()
        self.meter = Meter(link.cost)
        self.briefing = Briefing()
        self.tool_server = ToolServer(process, self._call_tool)
        self.toolbox: Toolbox | None = None  # that of the latest prompt
        self.commands: tuple[str, ...] = ()
        self.step: AcpStep | None = None  # the latest, through which it speaks between turns too
        self.prompting = False  # a prompt of ours is open
        self.prompted = False  # it has had a prompt; until then, whatever it says is a replay
        self.restored = False
        self.heard_at = _now()
        self._asking: set[asyncio.Task[Any]] = set()
        self._cancelling: asyncio.Task[bool] | None = None
        self._speaking: asyncio.Task[None] | None = None
        self._spoke_at = 0.0
        self._awaiting_exit = asyncio.create_task(self._await_exit())

    async def request(self, method: str, **params: Any) -> Json:
        try:
            async with asyncio.timeout(self.timing.start_s):
                reply = await self.connection.send_request(method, params)
        except TimeoutError:
            cause = f"no answer to {method} within {self.timing.start_s:g} s{self.process.last_words}"
            fix = "Check that the command starts it in ACP mode, or raise TURNKEEPER_AGENT_START_TIMEOUT."
            raise Failed(Failure(Kind.AGENT, cause, fix=fix)) from None
        return reply if isinstance(reply, dict) else {}

    async def greet(self) -> None:
        client = {"name": "turnkeeper", "version": "1"}
        can: Json = {"elicitation": {"form": {}}}
        greeting = await self.request(
            "initialize", protocolVersion=PROTOCOL_VERSION, clientCapabilities=can, clientInfo=client
        )
        if (version := greeting.get("protocolVersion")) != PROTOCOL_VERSION:
            raise Failed(Failure(Kind.SETUP, f"it speaks ACP version {version}", fix="Use one that speaks version 1."))
        self.capabilities = greeting.get("agentCapabilities") or {}
        self.dialect = dialects.advertised(greeting)
        self.meter.agent_name = (greeting.get("agentInfo") or {}).get("name", "")

    def can(self, what: str) -> bool:
        return (self.capabilities.get("sessionCapabilities") or {}).get(what) is not None

    async def restore(self, session_id: str) -> bool:
        """Tries each way that the agent has to take up an earlier session. Returns whether one worked."""
        methods = []
        if self.can("resume"):
            methods.append("session/resume")
        if self.capabilities.get("loadSession"):
            methods.append("session/load")
        for method in methods:
            try:
                self.choices.read(await self._open(method, sessionId=session_id))
            except RequestError as error:
                if error.code == AUTH_REQUIRED and "auth" in str(error).lower():
                    raise  # the session may well be there after the login
            else:
                self.id = session_id
                self.restored = True
                break
        return self.restored

    async def create(self) -> None:
        state = await self._open("session/new")
        self.id = str(state["sessionId"])
        self.choices.read(state)
        self.meter.cost_counted = 0

    async def _open(self, method: str, **params: Any) -> Json:
        """Opens a session with the gateway's tools. An agent that refuses MCP servers is asked again without them."""
        try:
            return await self.request(method, cwd=self.folder, **self.tool_server.parameters, **params)
        except RequestError as error:
            if not self.tool_server.entries or "mcp" not in f"{error} {error.data}".lower():
                raise
            log.warning("%s gets none of the gateway's tools, since it refused them: %s", self.agent, error)
        self.tool_server.close()
        return await self._open(method, **params)

    @property
    def idle_at(self) -> float:
        """When it may be ended for doing nothing."""
        if self._asking:
            return float("inf")
        return self.heard_at + (max(self.timing.work_s, self.timing.idle_s) if self.working else self.timing.idle_s)

    @property
    def working(self) -> bool:
        return bool(self.activity.running or self.activity.in_background or self._asking or self._speaking)

    @property
    def overdue(self) -> bool:
        """Whether it has been silent for longer than an idle agent is kept, so that it gives way in a full pool."""
        return not self._asking and _now() >= self.heard_at + self.timing.idle_s

    def cancel(self, prompt: asyncio.Task[Any]) -> asyncio.Future[bool]:
        """Cancels the prompt. The future says whether the agent obeyed in time; if it did not, it is ended.

        The cancelling goes on without the step that began it.
        """
        if not self._cancelling or self._cancelling.done():
            self._cancelling = asyncio.create_task(self._cancel(prompt))
        return asyncio.shield(self._cancelling)

    async def _cancel(self, prompt: asyncio.Task[Any]) -> bool:
        with suppress(ConnectionError, TimeoutError):
            async with asyncio.timeout(self.timing.cancel_s):
                await self.connection.send_notification("session/cancel", {"sessionId": self.id})
                for asking in self._asking:
                    asking.cancel()
                await asyncio.wait([prompt])
        if obeyed := prompt.done():
            prompt.exception()  # whatever it was, the prompt has settled
        else:
            prompt.cancel()
            self.process.end()
        return obeyed

    async def settle(self) -> None:
        """Finishes what is left from earlier before a prompt, so that none of it is taken for the answer."""
        if self._cancelling:
            await asyncio.wait([self._cancelling])
        if self._speaking:
            await asyncio.wait([self._speaking], timeout=self.timing.quiet_s)
        await self._speak()

    async def hear_out(self) -> None:
        """Waits until the agent falls silent in a turn that it began by itself, whose end no response will report."""
        began = _now()
        while not self.process.ended:
            patience = self.timing.quiet_s if self.activity.text else self.timing.start_s
            if _now() >= max(self.heard_at, began) + patience and not self._asking:
                return
            await asyncio.sleep(self.timing.quiet_s / 10)
        raise ConnectionError

    async def _speak_when_quiet(self) -> None:
        while (left := self._spoke_at + self.timing.quiet_s - _now()) > 0:
            await asyncio.sleep(left)
        self._speaking = None
        await self._speak()

    async def _await_exit(self) -> None:
        """Tells the chat if the agent dies at work between turns. A step reports a death during its prompt."""
        try:
            await self.process.exited.wait()
        finally:
            self.tool_server.close()
        cut_off = not self.prompting and (self.activity.running or self._asking)
        for asking in self._asking:
            asking.cancel()
        await self._speak()
        if self.step and cut_off:
            await self.step.tell(f"{self.agent} has ended, and the work that it had under way with it.")

    async def _speak(self) -> None:
        """Delivers what the agent has said outside a prompt."""
        if self.step and not self.prompting and (text := self.activity.take()):
            self.activity.in_background = False
            await self.step.aside(text)
            await self.send_pictures()

    async def send_pictures(self, answer: str = "") -> str:
        """Sends the pictures that were linked in the words taken so far. Returns the answer without those links."""
        texts = self.activity.take_linking()
        return await self.toolbox.send_pictures(texts, answer) if self.toolbox else answer

    async def close(self) -> None:
        self.process.end()
        self.tool_server.close()
        await asyncio.wait([self._awaiting_exit], timeout=2)
        await self.connection.close()

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        if method == "session/update":
            await self._update(params["update"], ours=params.get("sessionId") == self.id)
        elif method == "session/request_permission":
            return {"outcome": await self._permission(params)}
        elif method == "elicitation/create":
            return await self._serve(lambda step: forms.fill_in(params, step, self.agent)) or {"action": "cancel"}
        elif not is_notification:
            raise RequestError.method_not_found(method)
        return None

    async def _update(self, update: Json, *, ours: bool) -> None:
        """Takes in one of the agent's updates.

        Each update runs as a task of its own, in order. So all that depends on the order must come before any await.
        """
        kind = update.get("sessionUpdate")
        step = self.step
        if kind == "available_commands_update":
            self.commands = tuple(str(command["name"]) for command in update["availableCommands"][:200])
            if step:
                await step.update_session(commands=self.commands)
        elif not (step and ours and self.prompted):
            return
        elif kind in ("current_mode_update", "config_option_update"):
            before = self.choices.current.get("mode")
            self.choices.read(update)
            mode = self.choices.current["mode"] = update.get("currentModeId") or self.choices.current.get("mode", "")
            chosen = {"mode": mode} if mode != before else {}
            await step.update_session(chosen=chosen, current=self.choices.known)
        elif kind == "usage_update":
            self.meter.note_cost(update)
        elif self.prompting or not _pending(self._cancelling):
            await self._note_activity(step, kind, update)
        elif kind == "tool_call":  # in spite of the cancel
            await step.update_session(acted=True)

    async def _note_activity(self, step: AcpStep, kind: str | None, update: Json) -> None:
        activity = self.activity
        new_call = False
        if kind == "agent_message_chunk":
            activity.say(update)
        elif kind in ("tool_call", "tool_call_update"):
            new_call = activity.call(update)
        elif kind == "plan":
            activity.plan(update)
        elif kind != "agent_thought_chunk":
            return
        self.heard_at = _now()
        if not self.prompting:
            if kind == "agent_message_chunk":
                self._spoke_at = _now()
                self._speaking = self._speaking or asyncio.create_task(self._speak_when_quiet())
            return
        if activity.progress:
            step.progress(lambda: activity.progress)
        if new_call:
            await step.remark(activity.take(), update.get("title") or "")
        elif kind == "agent_message_chunk" and not _pending(self._cancelling):
            step.show(lambda: activity.text)

    async def _permission(self, request: Json) -> Json:
        question = self.activity.question(request)
        if self.tool_server.is_asked_about(request, self.activity.asked_about(request)) and question.once(allow=True):
            option = question.once(allow=True)  # the tool itself asks about whatever needs a tap
        else:
            option = await self._serve(lambda step: step.ask(question))
        return {"outcome": "selected", "optionId": option.id} if option else {"outcome": "cancelled"}

    async def _call_tool(self, call: Call) -> Result:
        if not (toolbox := self.toolbox):
            return failed(call, "nobody has written to you yet")
        return await self._serve(lambda _: toolbox.call(call)) or failed(call, "your work was stopped")

    async def _serve(self, work: Callable[[AcpStep], Awaitable[T]]) -> T | None:
        """Does what the agent asks for, which may wait for a person. Returns None if its prompt is cancelled first."""
        if self.step is None or _pending(self._cancelling):
            return None
        asking = asyncio.create_task(self._after_its_words(self.step, work))
        self._asking.add(asking)
        try:
            await asyncio.wait([asking])
        finally:
            asking.cancel()  # the agent gave up on it, or has gone
            self._asking.discard(asking)
            self.heard_at = _now()
        return None if asking.cancelled() else asking.result()

    async def _after_its_words(self, step: AcpStep, work: Callable[[AcpStep], Awaitable[T]]) -> T:
        if self.prompting:
            await step.remark(self.activity.take(), "")
        else:
            await self._speak()
        return await work(step)


def _pending(task: asyncio.Task[Any] | None) -> bool:
    return task is not None and not task.done()


def _now() -> float:
    return asyncio.get_running_loop().time()
