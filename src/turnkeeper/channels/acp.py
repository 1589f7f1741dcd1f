"""ACP on standard input and output, as a channel: an editor's session is a conversation."""

import asyncio
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from acp import PROTOCOL_VERSION, RequestError, stdio_streams
from acp.connection import Connection

from turnkeeper.channels import as_one_chunk, labelled
from turnkeeper.core.approval import CHOICE
from turnkeeper.core.channel import Address, Chunk, Content, Incoming, Receiver, Role, TryLater
from turnkeeper.core.remote_images import defused
from turnkeeper.core.wording import code_block

Json = dict[str, Any]

HOLD_S = 2  # for the prompt that an early steer belongs to
PROMPT_CHARS = 2_000_000

_NOT_FOUND = -32002  # ACP's error codes
_INVALID_PARAMS = -32602
_GREETING = {
    "protocolVersion": PROTOCOL_VERSION,
    "agentCapabilities": {"loadSession": True, "promptCapabilities": {"embeddedContext": True}},
    "agentInfo": {"name": "turnkeeper", "version": "1"},
    "authMethods": [],
    "_meta": {"steering": {"supported": True}},
}


@dataclass
class _Session:
    address: Address
    prompted: asyncio.Event = field(default_factory=asyncio.Event)
    prompts: int = 0  # how many are open
    admitted: int = 0
    cancels: int = 0
    streamed: str = ""  # what has been sent of the message that is being written
    message_id: str = ""
    spoken: str = ""  # all that has been sent in this prompt


class Editor:
    name = "acp"
    account = "local"
    awaits_jobs = True  # a client may drop what comes after a prompt's response, and some end our process then

    def __init__(self, user: str, claim: Callable[[str, bool], str | None], on_quit: Callable[[], None]) -> None:
        """`claim` takes a session's id and whether it is new, and returns why this process cannot have it."""
        self._user = user
        self._claim = claim
        self._on_quit = on_quit
        self._sessions: dict[str, _Session] = {}
        self._questions: dict[str, asyncio.Task[None]] = {}

    def drives(self, address: Address) -> bool:
        return address.chat in self._sessions

    async def listen(self, inbox: Receiver) -> None:
        self._inbox = inbox
        reader, writer = await stdio_streams()
        async with Connection(self._handle, writer, reader, listening=False) as self._connection:
            await self._connection.main_loop()
        self._on_quit()

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        match method, params:
            case "initialize", _:
                return _GREETING
            case "session/new", _:
                return {"sessionId": await self._open(uuid4().hex, new=True)}
            case "session/load", {"sessionId": str(session_id)}:
                await self._open(session_id, new=False)
                return {}
            case "session/prompt", {"sessionId": str(session_id), "prompt": list(blocks)}:
                return await self._prompt(self._session(session_id), _text(blocks))
            case "_session/steering", {"sessionId": str(session_id), "prompt": list(blocks)}:
                idle = ((params.get("_meta") or {}).get("steering") or {}).get("idleBehavior")
                return await self._steer(self._session(session_id), _text(blocks), idle == "promptRequired")
            case "session/cancel", {"sessionId": str(session_id)}:
                if (session := self._session(session_id)).prompts:
                    session.cancels += 1
                    await self._admit(session, "/stop")
            case (("session/load" | "session/prompt" | "_session/steering"), _):
                raise RequestError.invalid_params({"details": "sessionId must be a string, and prompt a list"})
            case _ if not is_notification:
                raise RequestError.method_not_found(method)
        return None

    def _session(self, session_id: str) -> _Session:
        if session_id not in self._sessions:
            fix = "Send session/new or session/load first."
            raise RequestError(_NOT_FOUND, f"Session {session_id} is not open. {fix}")
        return self._sessions[session_id]

    async def _open(self, session_id: str, *, new: bool) -> str:
        if session_id not in self._sessions:
            if not re.fullmatch("[0-9a-f]{32}", session_id):
                raise RequestError(_NOT_FOUND, "No such session.")
            if refusal := self._claim(session_id, new):
                raise RequestError(_NOT_FOUND, refusal)
        session = self._sessions.get(session_id) or _Session(Address(self.name, self.account, session_id))
        if not new:
            await self._replay(session)
        self._sessions[session_id] = session
        return session_id

    async def _replay(self, session: _Session) -> None:
        for from_person, text in await self._inbox.history(session.address):
            kind = "user_message_chunk" if from_person else "agent_message_chunk"
            shown = text if from_person else defused("", text)
            await self._update(session, kind, content={"type": "text", "text": shown}, messageId=uuid4().hex)

    async def _prompt(self, session: _Session, text: str) -> Json:
        cancels = session.cancels
        first = not session.prompted.is_set()
        session.prompts += 1
        session.spoken = ""
        try:
            admitted = asyncio.ensure_future(self._admit(session, text))
            session.prompted.set()
            await admitted
            if first:  # a client drops updates for a session whose id it has not yet been told
                commands = [{"name": name, "description": meaning} for name, meaning in self._inbox.commands.items()]
                await self._update(session, "available_commands_update", availableCommands=commands)
            seen = None
            while seen != session.admitted:  # so that a steer's answer comes under this prompt
                seen = session.admitted
                await self._inbox.quiet(session.address)
        finally:
            session.prompts -= 1
        return {"stopReason": "cancelled" if session.cancels > cancels else "end_turn"}

    async def _steer(self, session: _Session, text: str, prompt_required: bool) -> Json:
        with suppress(TimeoutError):
            async with asyncio.timeout(HOLD_S):
                await session.prompted.wait()
        running = bool(session.prompts)
        if not running and prompt_required:
            return {"outcome": "promptRequired", "reason": "noRunningTurn"}
        await self._admit(session, f"/steer {text}")
        return {"outcome": "injected" if running else "startedNewTurn"}

    async def _admit(self, session: _Session, text: str) -> None:
        session.admitted += 1
        message = Incoming(
            session.address, uuid4().hex, "local", self._user, time.time(), Content(text), role=Role.ADMIN
        )
        await self._inbox.admit([message])

    def render(self, text: str, *, markdown: bool) -> list[Chunk]:
        return as_one_chunk(text, markdown=markdown)

    async def send(self, address: Address, chunk: Chunk, *, repeat: bool) -> str:
        session = self._sessions[address.chat]
        platform_id = uuid4().hex
        if chunk.buttons:
            self._questions[platform_id] = asyncio.create_task(self._ask(session, platform_id, chunk))
        elif chunk.progress:
            await self._update(
                session, "tool_call", toolCallId=platform_id, title=defused("", chunk.text), status="completed"
            )
        else:
            await self._write(session, chunk, repeat=repeat)
        return platform_id

    async def edit(self, address: Address, platform_id: str, chunk: Chunk) -> None:
        session = self._sessions[address.chat]
        if chunk.progress:
            await self._update(session, "tool_call_update", toolCallId=platform_id, title=defused("", chunk.text))
        elif chunk.markup:
            await self._write(session, chunk, repeat=False)
        elif question := self._questions.pop(platform_id, None):
            question.cancel()

    async def delete(self, address: Address, platform_id: str) -> None:
        """Does nothing, since what was streamed cannot be taken back. `_write` has gone on from it where it could."""

    async def _write(self, session: _Session, chunk: Chunk, *, repeat: bool) -> None:
        """Sends what a chunk adds to the preview before it, since ACP can only append."""
        if chunk.markup and session.streamed and chunk.text.startswith(session.streamed):
            text = chunk.text.removeprefix(session.streamed)
            message_id = session.message_id
        else:
            text = f"\n\n{chunk.text}" if session.spoken else chunk.text
            message_id = uuid4().hex
        if chunk.markup:
            session.streamed = chunk.text if chunk.partial else ""
            session.message_id = message_id
        text = labelled(text, repeat=repeat)
        before = session.spoken
        session.spoken += text
        if text := defused(before, text):
            await self._update(
                session, "agent_message_chunk", content={"type": "text", "text": text}, messageId=message_id
            )

    async def _ask(self, session: _Session, platform_id: str, chunk: Chunk) -> None:
        """Has the editor ask for permission, and admits the answer as a command. No answer counts as a denial."""
        title, _, detail = chunk.text.partition("\n\n")
        content = [{"type": "content", "content": {"type": "text", "text": code_block(detail)}}]
        options = [  # ACP has no kind for a plain choice
            {"optionId": one.command, "name": one.label, "kind": "allow_once" if one.kind == CHOICE else one.kind}
            for one in chunk.buttons
        ]
        request = {
            "sessionId": session.address.chat,
            "toolCall": {"toolCallId": platform_id, "title": defused("", title), "content": content},
            "options": options,
        }
        command = f"/deny {chunk.buttons[0].command.split()[1]}"
        with suppress(RequestError, ConnectionError):
            match await self._connection.send_request("session/request_permission", request):
                case {"outcome": {"optionId": chosen}} if chosen in (button.command for button in chunk.buttons):
                    command = chosen
        del self._questions[platform_id]
        await self._admit(session, command)

    async def _update(self, session: _Session, kind: str, **fields: Any) -> None:
        params = {"sessionId": session.address.chat, "update": {"sessionUpdate": kind, **fields}}
        try:
            await self._connection.send_notification("session/update", params)
        except ConnectionError as error:
            raise TryLater("the editor has gone") from error


def _text(blocks: list[Any]) -> str:
    parts = []
    for block in blocks:
        match block:
            case {"type": "text", "text": str(text)}:
                parts.append(text)
            case {"type": "resource", "resource": {"uri": uri, "text": str(text)}}:
                parts.append(f"[Contents of {uri}]\n{text}")
            case {"type": "resource_link", "uri": uri}:
                parts.append(f"[Link: {uri}]")
            case _:
                raise RequestError(_INVALID_PARAMS, "Only text, links and embedded text can be read.")
    whole = "\n".join(parts).strip()
    if not 0 < len(whole) <= PROMPT_CHARS:
        raise RequestError(_INVALID_PARAMS, f"A prompt must have text, of {PROMPT_CHARS:,} characters at most.")
    return whole
