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

from turnkeeper.core.channel import Address, Chunk, Content, Incoming, Receiver, Role, TryLater
from turnkeeper.core.remote_images import defused
from turnkeeper.core.wording import code_block

Json = dict[str, Any]

HOLD_S = 2  # for the prompt that an early steer belongs to
PROMPT_CHARS = 2_000_000

_MARKDOWN = ({"type": "markdown"},)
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
    prompts: int = 0  # that are open
    admitted: int = 0
    cancels: int = 0
    streamed: str = ""  # of the message that is being written
    message_id: str = ""
    spoken: str = ""  # in this prompt


class Editor:
    name, account = "acp", "local"

    def __init__(self, user: str, claim: Callable[[str, bool], str | None], on_quit: Callable[[], None]) -> None:
        """`claim` takes a session's id and whether it is new, and returns why this process cannot have it."""
        self._user, self._claim, self._on_quit = user, claim, on_quit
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
            raise RequestError(-32002, f"Session {session_id} is not open. Send session/new or session/load first.")
        return self._sessions[session_id]

    async def _open(self, session_id: str, *, new: bool) -> str:
        if session_id not in self._sessions:
            objection = self._claim(session_id, new) if re.fullmatch("[0-9a-f]{32}", session_id) else "No such session."
            if objection:
                raise RequestError(-32002, objection)
        session = self._sessions.get(session_id) or _Session(Address(self.name, self.account, session_id))
        for from_person, text in [] if new else await self._inbox.history(session.address):
            kind = "user_message_chunk" if from_person else "agent_message_chunk"
            shown = text if from_person else defused("", text)
            await self._update(session, kind, content={"type": "text", "text": shown}, messageId=uuid4().hex)
        self._sessions[session_id] = session
        return session_id

    async def _prompt(self, session: _Session, text: str) -> Json:
        cancels, first = session.cancels, not session.prompted.is_set()
        session.prompts, session.spoken = session.prompts + 1, ""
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
        return [Chunk(text, _MARKDOWN if markdown else ())] if text.strip() else []

    async def send(self, address: Address, chunk: Chunk, *, repeat: bool) -> str:
        session, platform_id = self._sessions[address.chat], uuid4().hex
        if chunk.buttons:
            self._questions[platform_id] = asyncio.create_task(self._ask(session, platform_id, chunk))
        elif chunk.progress:
            await self._update(
                session, "tool_call", toolCallId=platform_id, title=defused("", chunk.text), status="completed"
            )
        else:
            await self._write(session, chunk, "\n\n(This may be a repeat.)" if repeat else "")
        return platform_id

    async def edit(self, address: Address, platform_id: str, chunk: Chunk) -> None:
        session = self._sessions[address.chat]
        if chunk.progress:
            await self._update(session, "tool_call_update", toolCallId=platform_id, title=defused("", chunk.text))
        elif chunk.markup:
            await self._write(session, chunk, "")
        elif question := self._questions.pop(platform_id, None):
            question.cancel()

    async def delete(self, address: Address, platform_id: str) -> None:
        """What was streamed cannot be taken back. `_write` has gone on from it where it could."""

    async def _write(self, session: _Session, chunk: Chunk, label: str) -> None:
        """ACP can only append, so a preview's next state is sent as what it adds."""
        goes_on = bool(chunk.markup and session.streamed) and chunk.text.startswith(session.streamed)
        text = chunk.text.removeprefix(session.streamed) if goes_on else "\n\n" * bool(session.spoken) + chunk.text
        message_id = session.message_id if goes_on else uuid4().hex
        if chunk.markup:
            session.streamed, session.message_id = chunk.text if chunk.partial else "", message_id
        before, session.spoken = session.spoken, (session.spoken + text + label)
        if text := defused(before, text + label):
            await self._update(
                session, "agent_message_chunk", content={"type": "text", "text": text}, messageId=message_id
            )

    async def _ask(self, session: _Session, platform_id: str, chunk: Chunk) -> None:
        title, _, detail = chunk.text.partition("\n\n")
        content = [{"type": "content", "content": {"type": "text", "text": code_block(detail)}}]
        request = {
            "sessionId": session.address.chat,
            "toolCall": {"toolCallId": platform_id, "title": defused("", title), "content": content},
            "options": [{"optionId": b.command, "name": b.label, "kind": b.kind} for b in chunk.buttons],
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
                raise RequestError(-32602, "Only text, links and embedded text can be read.")
    whole = "\n".join(parts).strip()
    if not 0 < len(whole) <= PROMPT_CHARS:
        raise RequestError(-32602, f"A prompt must have text, of {PROMPT_CHARS:,} characters at most.")
    return whole
