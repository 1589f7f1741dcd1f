"""Keeps the connection to Discord's gateway, over which its events come.

The loop is ours, since the library's reconnects without a pause, and ignores the daily limit on new sessions.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import aiohttp
from discord import ConnectionClosed
from discord.gateway import DiscordWebSocket, ReconnectWebSocket
from yarl import URL

from turnkeeper.channels import backoff_s
from turnkeeper.channels.discord.api import DiscordApi, Json
from turnkeeper.channels.discord.errors import BAD_TOKEN, NO_INTENT, Unauthorized
from turnkeeper.core.channel import SendError, TryLater
from turnkeeper.core.errors import SetupError

log = logging.getLogger(__name__)

BACKOFF_CAP_S = 30
STEADY_S = 60  # a connection that lasted this long starts the back-off afresh
RESUME_TRIES = 4
IDENTIFY_GAP_S = 5.5
SCARCE = 100  # new sessions left; from here on they are spread over the rest of the day
RESERVE = 10  # never used: Discord resets the token of a bot that goes past the limit

_UPGRADE = "Upgrade Turnkeeper, and check DISCORD_API_URL if it is set."
_FATAL = {
    4004: BAD_TOKEN,
    4010: f"Discord refused the connection's shard (4010). {_UPGRADE}",
    4011: "The bot is in too many servers for one connection (4011). Use a bot that is in fewer than 2,500.",
    4012: f"Discord no longer takes this version of its API (4012). {_UPGRADE}",
    4013: f"Discord does not know the intents that were asked for (4013). {_UPGRADE}",
    4014: NO_INTENT,
}
_SESSION_OVER = (4003, 4007, 4009)  # Discord's close codes after which a session cannot be resumed
_CLOSE_TO_RESUME = 4000
_CLOSE_FOR_GOOD = 1000  # it ends the session, so the bot shows as offline


class GatewayConnection:
    def __init__(
        self, api: DiscordApi, handle: Callable[[str, Json], Awaitable[None]], report: Callable[[str], None]
    ) -> None:
        self._api = api
        self._handle = handle
        self._report = report
        self._socket: DiscordWebSocket | None = None  # the latest, while its session may be resumed
        self._event: tuple[str, Json] | None = None
        self._next_identify = 0.0
        self._tries = 0  # since a session was last live
        self._fault = ""
        # With its parsers replaced, the library caches nothing, and one odd event cannot end the connection.
        parsers = api.client._connection.parsers
        parsers.update({event: partial(self._received, event) for event in parsers})

    async def run(self) -> None:
        clock = asyncio.get_running_loop().time
        failures = 0
        while True:
            began = clock()
            wait = 0.0
            try:
                await self._connection()
            except Unauthorized:
                raise SetupError(BAD_TOKEN) from None
            except (ConnectionClosed, ReconnectWebSocket) as error:
                if isinstance(error, ConnectionClosed) and error.code in _FATAL:
                    raise SetupError(_FATAL[error.code]) from None
                if self._tries:  # Discord asks for a reconnect now and then, which is no fault
                    self._failing("Discord keeps closing the connection")
            except SendError as error:
                if isinstance(error, TryLater):
                    wait = error.after or 0
                self._failing(str(error))
            except (aiohttp.ClientError, OSError, ValueError, LookupError) as error:
                self._failing(f"cannot connect to Discord's gateway ({type(error).__name__})")
            if not self._tries and clock() - began > STEADY_S:
                failures = 0
            await asyncio.sleep(max(wait, backoff_s(failures, BACKOFF_CAP_S)))
            failures += 1

    async def _connection(self) -> None:
        self._tries += 1
        socket = await self._connect()
        code = _CLOSE_TO_RESUME
        self._socket = socket
        try:
            while True:
                await socket.poll_event()
                await self._pass_on()
        except asyncio.CancelledError:
            code = _CLOSE_FOR_GOOD
            raise
        finally:
            if socket.socket.close_code in _SESSION_OVER:
                self._socket = None
            with suppress(TimeoutError):
                await asyncio.wait_for(socket.close(code), 1)

    async def _connect(self) -> DiscordWebSocket:
        connect = partial(DiscordWebSocket.from_client, self._api.client, initial=True)
        last = self._socket
        if last and last.session_id and self._tries <= RESUME_TRIES:
            opening = connect(gateway=last.gateway, resume=True, session=last.session_id, sequence=last.sequence)
        else:
            opening = connect(gateway=await self._wait_for_new_session())
        async with asyncio.timeout(60):
            return await opening

    async def _wait_for_new_session(self) -> URL:
        """Waits until a new session may begin, and returns its address. Discord counts them, across our restarts."""
        clock = asyncio.get_running_loop().time
        await asyncio.sleep(self._next_identify - clock())
        while True:
            offer = await self._api.get("/gateway/bot")
            limit = offer["session_start_limit"]
            spare = limit["remaining"] - RESERVE
            reset_s = limit["reset_after"] / 1000
            if limit["remaining"] < SCARCE:
                wait = reset_s / max(spare, 1) + 1
                self._failing(f"the bot has few connections left for today, so the next waits {wait / 60:.0f} min")
                await asyncio.sleep(wait)
            if spare > 0:
                self._next_identify = clock() + IDENTIFY_GAP_S
                return URL(offer["url"])

    def _received(self, event: str, data: Json) -> None:
        self._event = event, data

    async def _pass_on(self) -> None:
        """Hands over the event that the last poll brought, if it brought one."""
        if self._event is None:
            return
        event, data = self._event
        self._event = None
        if event in ("READY", "RESUMED"):
            if self._fault:
                log.info("Discord is answering again.")
            self._tries = 0
            self._fault = ""
            self._report("")
        try:
            await self._handle(event, data)
        except TryLater:
            self._socket = None  # a resume would skip this event; a new session catches up on it
            raise

    def _failing(self, cause: str) -> None:
        if cause != self._fault:
            log.warning("Cannot get messages from Discord: %s. Trying again.", cause)
        self._fault = cause
        self._report(cause)
