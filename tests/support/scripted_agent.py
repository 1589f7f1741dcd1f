"""An ACP agent for tests. It answers Q7 with A7, and capitalised words in a prompt script its turn.

A line of the form `use TOOL ARGUMENTS` has it call that tool of the gateway's, `then use TOOL ARGUMENTS` does so after
its turn, `request METHOD PARAMETERS` has it send that request, and `say TEXT` has it say that.

It runs as a program, or as a task in the test's own loop (see `acp_agent`). The program's arguments are a folder for
its sessions and its log, and a JSON object that overrides `Options`. It needs only the standard library.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
import time
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

MODES = {"currentModeId": "default", "availableModes": [{"id": name, "name": name} for name in ("default", "plan")]}
MODEL = {"id": "m", "category": "model", "currentValue": "big", "options": [{"value": "big"}, {"value": "small"}]}
EFFORT = {
    "id": "e",
    "category": "thought_level",
    "currentValue": "low",
    "options": [{"value": "low"}, {"value": "max"}],
}
CHOICES = {"modes": MODES, "configOptions": [MODEL, EFFORT]}
AUTH_REQUIRED, INTERNAL_ERROR = -32000, -32603
HANG_S = 300


@dataclass
class Options:
    dialect: str = "steering"  # or lazurio, none
    boot_s: float = 0
    create_s: float = 0
    refuse_s: float = 0  # from the prompt until steers are taken
    turn_s: float = 0
    build_s: float = 10  # for the work that BUILD leaves running
    obey_s: float = 0  # from a cancel until it is obeyed
    reply_s: float = 0  # from a steer until the reply to it
    restore: str = "resume"  # or load, error, forgets, none
    steer: str = ""  # or mute, own_turn
    kinds: tuple = ("allow_once", "allow_always", "reject_once")  # of a request's options
    talk: int = 0  # characters that TALK says
    login: bool = True
    deletes: bool = False  # it offers session/delete
    banner: bool = False
    takes_mcp: bool = True
    name: str = "scripted"
    usage: dict | None = None  # that each prompt's reply reports
    cost: float = 0  # of each prompt


@dataclass
class Turn:
    texts: list
    opens: float  # when it begins to take steers
    id: str | None
    cancelled: asyncio.Event = field(default_factory=asyncio.Event)
    may_end: asyncio.Event = field(default_factory=asyncio.Event)  # a prompt with LINGER waits for this
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class Refusal(Exception):
    """Its arguments are the code and the message of a JSON-RPC error."""


def text_of(params):
    return params.get("text") or "\n".join(block.get("text", "") for block in params["prompt"])


def answer(text):
    tags = ["A" + number for number in dict.fromkeys(re.findall(r"\bQ(\d+)", text))]
    return " ".join(tag for tag in tags if tag not in text) or "Nothing new."


def words_to_act_on(text):
    """Returns the capitalised words of a prompt. One that was cut off is only answered, unless it made us die."""
    if "cut off" in text and ("DIE" not in text or "/review" in text):
        return []
    return re.findall(r"\b[A-Z]{3,}\b", part_to_act_on(text))


def part_to_act_on(text):
    asked, _, _ = text.rpartition("end of that.]")[2].partition("[Gateway: Job")  # a result repeats its task
    return asked


class Agent:
    """The script. `host` gives it what a process has: a pid, an environment, a clock and an output."""

    def __init__(self, host, folder, options):
        self.host, self.folder, self.options = host, Path(folder), Options(**json.loads(options))
        self.turn, self.replies, self.steered = None, {}, set()
        self.servers, self.cost = [], 0
        self.tasks = asyncio.TaskGroup()

    async def run(self, stdin):
        self.log("start", self.host.env)
        if self.options.banner:
            self.host.write("Welcome!\n[1, 2]\n{}\n")
        await asyncio.sleep(self.options.boot_s)
        async with self.tasks:
            async for line in stdin:
                self.receive(json.loads(line))
            await asyncio.sleep(HANG_S)  # it does not end by itself when its input does

    def receive(self, message):
        if "method" not in message:
            self.replies[message["id"]].put_nowait(message.get("result") or {})
            return
        self.log(message["method"], message["params"])
        if "id" in message:
            self.tasks.create_task(self.serve(message))
        elif message["method"] == "session/cancel":
            self.tasks.create_task(self.cancel())

    async def serve(self, request):
        handlers = {
            "initialize": self.initialize,
            "session/new": self.new_session,
            "session/resume": self.restore_session,
            "session/load": self.restore_session,
            "session/list": self.list_sessions,
            "session/delete": self.delete_session,
            "session/prompt": self.prompt,
            "_session/steering": self.steer,
            "_lazurio/steer": self.steer,
        }
        handler = handlers.get(request["method"])
        try:
            self.send(id=request["id"], result=await handler(request["params"]) if handler else {})
        except Refusal as refusal:
            code, message = refusal.args
            self.send(id=request["id"], error={"code": code, "message": message})

    # What it writes.

    def log(self, method, params):
        line = {"method": method, "params": params, "pid": self.host.pid, "at": self.host.now()}
        with (self.folder / "log").open("a") as file:
            file.write(json.dumps(line) + "\n")

    def send(self, **message):
        self.host.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")

    def update(self, session, kind, **fields):
        self.send(method="session/update", params={"sessionId": session, "update": {"sessionUpdate": kind, **fields}})

    def say(self, session, text, kind="agent_message_chunk"):
        self.update(session, kind, content={"type": "text", "text": text})

    # Sessions.

    async def initialize(self, _):
        restore, dialect = self.options.restore, self.options.dialect
        capabilities = {
            "loadSession": restore != "none",
            "sessionCapabilities": {"list": {}} if restore in ("load", "none") else {"list": {}, "resume": {}},
            "promptCapabilities": {"image": True},
            "_meta": {"lazurio.activeSteer": 1 if dialect == "lazurio" else 0},
        }
        if self.options.deletes:
            capabilities["sessionCapabilities"]["delete"] = {}
        meta = {"steering": {"supported": dialect == "steering"}}
        info = {"name": self.options.name, "version": "1"}
        return {"protocolVersion": 1, "agentCapabilities": capabilities, "agentInfo": info, "_meta": meta}

    async def new_session(self, params):
        if not self.options.login:
            raise Refusal(AUTH_REQUIRED, "Authentication required")
        self.servers = params["mcpServers"]
        if self.servers and not self.options.takes_mcp:
            raise Refusal(INTERNAL_ERROR, "Per-session MCP servers are not supported")
        await asyncio.sleep(self.options.create_s)
        session = f"s-{self.host.pid}"
        (self.folder / session).write_text(params["cwd"])
        self.update(session, "available_commands_update", availableCommands=[{"name": "review"}, {"name": "status"}])
        return {"sessionId": session, **CHOICES}

    async def restore_session(self, params):
        self.servers = params["mcpServers"]
        match self.options.restore:
            case "error":
                raise Refusal(INTERNAL_ERROR, "No such session")
            case "forgets":
                (self.folder / params["sessionId"]).unlink()
            case "load":
                self.say(params["sessionId"], "A replay of A99")
        return CHOICES

    async def delete_session(self, params):
        (self.folder / params["sessionId"]).unlink()
        return {}

    async def list_sessions(self, _):
        found = sorted(self.folder.glob("s-*"))
        return {"sessions": [{"sessionId": f.name, "cwd": f.read_text(), "title": f"About {f.name}"} for f in found]}

    # Turns.

    async def prompt(self, params):
        session, text = params["sessionId"], text_of(params)
        if not (self.folder / session).exists():
            return {"stopReason": "refusal"}
        turn_id = params.get("_meta", {}).get("lazurio.turnId")
        turn = self.turn = Turn([text], self.host.now() + self.options.refuse_s, turn_id)
        words = words_to_act_on(text)
        for word in words:
            await self.act(session, word)
        for verb, rest in re.findall(r"^(use|then use|request|say) (.*)", part_to_act_on(text), re.MULTILINE):
            await self.follow(session, verb, rest)
        with suppress(TimeoutError):
            async with asyncio.timeout(HANG_S if "HANG" in words else self.options.turn_s):
                await turn.cancelled.wait()
        if "LINGER" in text and len(re.findall(r"\bQ\d", text)) == 1 and not turn.cancelled.is_set():
            self.log(
                "ending", params["prompt"][0]["text"]
            )  # but not before the follow-up has come, however slow the machine
            await turn.may_end.wait()
        self.turn = None  # nothing is awaited from here to the reply, so no steer is taken too late
        turn.ended.set()
        if turn.cancelled.is_set():
            return {"stopReason": "cancelled"}
        self.say(session, answer(" ".join(turn.texts)))
        if self.options.cost:
            self.cost += self.options.cost
            self.update(session, "usage_update", used=1, size=9, cost={"amount": self.cost, "currency": "USD"})
        return {"stopReason": "end_turn", "usage": self.options.usage}

    async def cancel(self):
        if turn := self.turn:
            await asyncio.sleep(self.options.obey_s)
            turn.cancelled.set()
            turn.may_end.set()

    async def steer(self, params):
        turn, options, is_lazurio = self.turn, self.options, "turnId" in params
        is_never_taken = options.refuse_s > 60 or (options.steer and not is_lazurio)
        if turn and is_never_taken:
            turn.may_end.set()
        is_resent = is_lazurio and params["messageId"] in self.steered
        if options.steer == "mute" and not is_resent:
            self.steered.add(params.get("messageId"))
            await asyncio.sleep(HANG_S)
        if options.steer == "own_turn":
            if turn:
                await turn.ended.wait()
            self.tasks.create_task(self.own_turn(params))
            return {"outcome": "startedNewTurn"}
        taken = self.take(params)
        if options.reply_s:
            await asyncio.sleep(options.reply_s)
        if is_lazurio:
            return {"steered": taken}
        return {"outcome": "injected" if taken else "promptRequired"}

    def take(self, params):
        turn = self.turn
        if turn is None or self.host.now() < turn.opens or turn.id != params.get("turnId"):
            return False
        turn.texts.append(text_of(params))
        turn.may_end.set()
        self.log("taken", {"opens": turn.opens})
        return True

    async def own_turn(self, params):
        await asyncio.sleep(0.3)
        self.say(params["sessionId"], answer(text_of(params)))

    # What the scripted lines do.

    async def follow(self, session, verb, rest):
        name, _, arguments = rest.partition(" ")
        match verb:
            case "say":
                self.say(session, rest.replace("\\n", "\n") + "\n")
            case "use":
                await self.use(name, json.loads(arguments))
            case "then use":
                self.tasks.create_task(self.use(name, json.loads(arguments), after_s=5))
            case "request":
                self.replies[name] = asyncio.Queue()
                self.send(id=name, method=name, params={"sessionId": session, **json.loads(arguments)})
                self.log("reply", await self.replies[name].get())

    async def use(self, tool, arguments, after_s=0):
        await asyncio.sleep(after_s)
        async with self.host.connect(self.servers[0]) as (reader, writer):

            async def send(method, **more):
                writer.write(json.dumps({"jsonrpc": "2.0", "method": method, **more}).encode() + b"\n")
                return json.loads(await reader.readline())["result"] if "id" in more else None

            client = {"name": "scripted", "version": "1"}
            await send(
                "initialize", id=1, params={"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
            )
            await send("notifications/initialized")
            self.log("listed", [one["name"] for one in (await send("tools/list", id=2))["tools"]])
            result = await send("tools/call", id=3, params={"name": tool, "arguments": arguments})
            self.log("result", result["content"][0]["text"])

    # What the capitalised words do.

    async def act(self, session, word):  # noqa: C901 - a table of scripts
        match word:
            case "TOOL":
                self.say(session, "Private thoughts", "agent_thought_chunk")
                self.say(session, "Looking.")
                for call in "01":
                    self.update(session, "tool_call", toolCallId=call, title=f"Read file{call}", status="completed")
            case "PLAN":
                await asyncio.sleep(1)
                self.update(session, "plan", entries=[{"content": "Read", "status": "completed"}, {"content": "Write"}])
            case "SHOW":
                self.say(session, "So far so good. ")
            case "TALK":
                for _ in range(self.options.talk // 10_000):
                    self.say(session, "z" * 10_000)
                    await asyncio.sleep(0)
            case "ASK":
                self.ask(session, "one", rawInput={"command": "rm -rf *build*"})
                await self.outcome(session, "one")
            case "BOTH":
                for name in ("one", "two"):
                    self.ask(session, name, rawInput={"command": name})
                for name in ("two", "one"):
                    await self.outcome(session, name)
            case "DIFF":
                diff = {"type": "diff", "path": "a.py", "oldText": "old", "newText": "new\n" * 900}
                self.ask(session, "one", content=[diff])
                await self.outcome(session, "one")
            case "ARGS":
                self.ask(session, "one", rawInput={"command": "bash", "args": ["-c", "rm -r data"]})
                await self.outcome(session, "one")
            case "GIVEUP":
                self.ask(session, "one")
                await asyncio.sleep(0.7)
                self.send(method="$/cancel_request", params={"requestId": "one"})
            case "LATER":
                self.tasks.create_task(self.ask_later(session))
            case "BUILD":
                self.update(session, "tool_call", toolCallId="build", title="Build", status="in_progress")
                self.tasks.create_task(self.build(session))
            case "STRAY":
                self.update(session, "tool_call", toolCallId="done", title="Read", status="completed")
                self.update(session, "tool_call_update", toolCallId="done", rawOutput="late")
            case "SWITCH":
                self.update(session, "current_mode_update", currentModeId="plan")
            case "HUGE":
                self.update(session, "tool_call_update", toolCallId="x", rawOutput="x" * 5 * 2**20)
            case "VAST":
                self.update(session, "tool_call_update", toolCallId="x", rawOutput="x" * 40 * 2**20)
            # Only a real process can do the rest.
            case "CHILD":
                child, daemon = self.host.start_children()
                self.log("daemon", daemon)
                self.log("child", child)
            case "NOISE":
                self.host.complain("noise " * 200_000)
            case "DIE":
                self.host.complain("Out of memory")
                os._exit(3)

    def ask(self, session, name, **call):
        options = [
            {"optionId": kind, "name": kind.replace("_", " ").title(), "kind": kind} for kind in self.options.kinds
        ]
        self.replies[name] = asyncio.Queue()
        self.update(session, "tool_call", toolCallId=name, title=f"Run {name}", **call)
        params = {"sessionId": session, "toolCall": {"toolCallId": name}, "options": options}
        self.send(id=name, method="session/request_permission", params=params)

    async def outcome(self, session, name):
        reply = await self.replies[name].get()
        self.log("outcome", {name: reply.get("outcome", {}).get("optionId", "cancelled")})
        self.update(session, "tool_call_update", toolCallId=name, status="completed")

    async def ask_later(self, session):
        await asyncio.sleep(0.5)
        await self.act(session, "ASK")

    async def build(self, session):
        await asyncio.sleep(self.options.build_s)
        self.update(session, "tool_call_update", toolCallId="build", status="completed")
        self.say(session, "The build ")
        self.say(session, "passed.")


class Program:
    """Hosts the agent as a real process."""

    def __init__(self):
        self.pid, self.env, self.now = os.getpid(), dict(os.environ), time.time

    async def run(self):
        stdin = asyncio.StreamReader(limit=2**30)
        await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(stdin), sys.stdin)
        await Agent(self, *sys.argv[1:3]).run(stdin)

    def write(self, text):
        print(text, end="", flush=True)

    def complain(self, text):
        print(text, file=sys.stderr, flush=True)

    @asynccontextmanager
    async def connect(self, server):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        child = await asyncio.create_subprocess_exec(server["command"], *server["args"], **pipes)
        yield child.stdout, child.stdin
        child.stdin.close()
        await child.wait()

    def start_children(self):
        """Returns the pids of a child that ignores SIGTERM, and of a daemon that leaves our process group."""
        child = subprocess.Popen(["sh", "-c", "trap '' TERM; sleep 300"])
        daemon = subprocess.Popen(["sleep", "300"], start_new_session=sys.platform == "linux")
        return child.pid, daemon.pid


if __name__ == "__main__":
    asyncio.run(Program().run())
