"""Keeps the Socket Mode connection, over which Slack's events come.

The loop is ours, since the library's hides why it cannot connect, and retries a revoked token for ever.
"""

import asyncio
import json
import logging
from contextlib import suppress

import aiohttp

from turnkeeper.channels.slack.api import Json, SlackApi
from turnkeeper.channels.slack.errors import APP_TOKEN_FIX, BOT_TOKEN_FIX, BadToken, Declined, repeatable
from turnkeeper.channels.slack.outline import untranslated
from turnkeeper.channels.slack.translate import Translator
from turnkeeper.core.channel import Receiver, SendError, TryLater
from turnkeeper.core.errors import SetupError

log = logging.getLogger(__name__)

PING_S = 20
HELLO_S = 15
STEADY_S = 30  # a connection that lasted this long is replaced at once
BACKOFF_CAP_S = 30

_SWITCHED_OFF = "Socket Mode is off for the Slack app. Turn it on in the app's settings, and start again."


class Listener:
    def __init__(self, api: SlackApi, app_token: str, translator: Translator, inbox: Receiver) -> None:
        self._api = api
        self._app_token = app_token
        self._translator = translator
        self._inbox = inbox

    async def run(self) -> None:
        """Connects again and again. Only a rejected token, or Socket Mode being off, ends it."""
        failures = 0
        clock = asyncio.get_running_loop().time
        while True:
            began = clock()
            after = None
            try:
                await self._serve(await self._connect())
                if clock() - began >= STEADY_S:
                    failures = 0
            except SendError as error:
                after = error.after
                self._inbox.report(str(error))
            await asyncio.sleep(after or min((2.0 ** min(failures, 10) - 1) / 2, BACKOFF_CAP_S))
            failures += 1

    async def _connect(self) -> aiohttp.ClientWebSocketResponse:
        try:
            bot = await self._api.bot(afresh=True)
        except BadToken:
            raise SetupError(f"Slack rejected SLACK_BOT_TOKEN. {BOT_TOKEN_FIX}") from None
        try:
            url = await self._api.socket_url(self._app_token)
        except (BadToken, Declined) as error:
            raise SetupError(f"SLACK_APP_TOKEN does not work: {error}. {APP_TOKEN_FIX}") from None
        log.debug("Connecting to Slack as @%s.", bot.name)
        with repeatable():
            return await self._api.session.ws_connect(url, heartbeat=PING_S)

    async def _serve(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        """Returns once the connection has ended, and all that it brought is committed."""
        try:
            async with socket, asyncio.TaskGroup() as tasks:
                await self._read(socket, tasks)
        except ExceptionGroup as group:
            raise group.exceptions[0] from None

    async def _read(self, socket: aiohttp.ClientWebSocketResponse, tasks: asyncio.TaskGroup) -> None:
        ahead = None
        greeted = False
        while (text := await _next(socket, None if greeted else HELLO_S)) is not None:
            try:
                frame = dict(json.loads(text))
            except (ValueError, TypeError) as error:
                await self._inbox.set_aside(text.encode(), repr(error))
                continue
            if frame.get("type") == "hello":
                greeted = True
                self._greet(frame)
            elif frame.get("reason") == "link_disabled":
                raise SetupError(_SWITCHED_OFF)
            elif "envelope_id" in frame:
                begun = asyncio.Event()
                tasks.create_task(self._take(socket, frame, ahead, begun))
                ahead = begun
            if frame.get("type") == "disconnect" or _revokes(frame):
                return  # connecting again tries both tokens
        if not greeted:
            raise TryLater("Slack's socket closed before its hello")

    def _greet(self, hello: Json) -> None:
        self._inbox.connected()  # even between two sockets an event can fall, whose retry would come out of order
        self._inbox.report("")
        log.info("Listening on Slack.")
        if hello.get("num_connections", 1) > 1:
            log.warning("Slack shares this app's events with another connection. Stop any other program that uses it.")

    async def _take(
        self, socket: aiohttp.ClientWebSocketResponse, frame: Json, ahead: asyncio.Event | None, begun: asyncio.Event
    ) -> None:
        """Admits one envelope after the one ahead of it, though their names are looked up side by side."""
        try:
            message = await self._translator.envelope(frame["payload"])
        except Exception as error:
            message = None
            failed = await untranslated(self._api, self._translator, frame, error)
            await self._inbox.set_aside(failed.update, failed.cause, failed.outline)
        if ahead:
            await ahead.wait()
        begun.set()  # the next one runs only once `admit` has begun
        if message:
            await self._inbox.admit([message])
        with suppress(ConnectionError, aiohttp.ClientError):  # then Slack sends it again
            await socket.send_json({"envelope_id": frame["envelope_id"]})


async def _next(socket: aiohttp.ClientWebSocketResponse, seconds: float | None) -> str | None:
    """Returns the next frame's text, or None once the connection is over."""
    with suppress(ConnectionError, aiohttp.ClientError, TimeoutError):
        frame = await socket.receive(seconds)
        return frame.data if frame.type is aiohttp.WSMsgType.TEXT else None
    return None


def _revokes(frame: Json) -> bool:
    match frame:
        case {"payload": {"event": {"type": "tokens_revoked" | "app_uninstalled"}}}:
            return True
    return False
