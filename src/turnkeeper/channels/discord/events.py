"""Acts on each of Discord's events."""

import asyncio
import logging

from discord import InteractionResponseType, InteractionType, MessageFlags

from turnkeeper.channels.discord import render
from turnkeeper.channels.discord.api import DiscordApi, Json
from turnkeeper.channels.discord.directory import ChannelInfo
from turnkeeper.channels.discord.outline import untranslated
from turnkeeper.channels.discord.threads import Threads
from turnkeeper.channels.discord.translate import Translator
from turnkeeper.core.channel import Incoming, Receiver, SendError, TryLater
from turnkeeper.core.text import one_line

log = logging.getLogger(__name__)

COMMIT_S = 2  # of the 3 within which an interaction must be answered

_ARGUMENT = {"type": 3, "name": "text", "description": "What follows the command", "required": False}
_INTERACTIONS = (InteractionType.application_command.value, InteractionType.component.value)


class Events:
    """Handles events one at a time, so that a look-up reorders nothing. Commits begin in order, and go on beside."""

    def __init__(
        self, api: DiscordApi, translator: Translator, threads: Threads, inbox: Receiver, tasks: asyncio.TaskGroup
    ) -> None:
        self._api = api
        self._translator = translator
        self._threads = threads
        self._inbox = inbox
        self._tasks = tasks
        self._directory = translator.directory
        self._has_menu = False

    async def handle(self, event: str, data: Json) -> None:
        try:
            self._directory.observe(event, data)
            await self._handle(event, data)
        except TryLater:
            raise
        except Exception as error:
            failed = untranslated(self._translator, event, data, error)
            await self._inbox.set_aside(failed.update, failed.cause, failed.outline)

    async def _handle(self, event: str, data: Json) -> None:
        if event == "READY":
            self._inbox.connected()
            log.info("Listening on Discord as %s.", data["user"]["username"])
            if not self._has_menu:
                self._tasks.create_task(self._register_menu(data["application"]["id"]))
        messages = await messages_in(self._translator, event, data)
        if event == "MESSAGE_CREATE" and messages and messages[0].opens_thread:
            self._threads.expect(messages[0].platform_id, messages[0].content.text)
        commit = self._tasks.create_task(self._inbox.admit(messages)) if messages else None
        if event == "INTERACTION_CREATE" and data["type"] in _INTERACTIONS:
            self._tasks.create_task(self._acknowledge(data, next(iter(messages), None), commit))

    async def _acknowledge(self, event: Json, message: Incoming | None, commit: asyncio.Task[None] | None) -> None:
        """Tells Discord that an interaction has arrived. The command's reply is a delivery like any other."""
        if commit:
            await asyncio.wait([commit], timeout=COMMIT_S)
        if message is None or commit is None:
            answer = _to_sender("The bot does not listen in this channel.")
        elif not commit.done():
            answer = _to_sender("The bot is busy, and has not stored this yet. If nothing comes of it, send it again.")
        elif event["type"] == InteractionType.component.value:
            answer = {"type": InteractionResponseType.deferred_message_update.value}
        else:
            answer = _to_sender(one_line(message.content.text))
        ids = {"webhook_id": event["id"], "webhook_token": event.get("token")}
        try:
            await self._api.call("POST", "/interactions/{webhook_id}/{webhook_token}/callback", ids, json=answer)
        except SendError as error:
            log.info("Discord: an interaction was not acknowledged: %s.", error)

    async def _register_menu(self, application: str) -> None:
        commands = self._inbox.commands
        menu = [{"name": name, "description": about, "options": [_ARGUMENT]} for name, about in commands.items()]
        try:
            await self._api.call("PUT", "/applications/{id}/commands", {"id": application}, json=menu)
            self._has_menu = True
        except SendError as error:
            log.warning("Discord's slash commands were not registered: %s.", error)


async def messages_in(translator: Translator, event: str, data: Json) -> list[Incoming]:
    """Returns the messages, edits and deletions that an event brings."""

    async def place() -> ChannelInfo:
        channel_id = data["channel_id"]
        return await translator.directory.place(channel_id) if data.get("guild_id") else ChannelInfo(channel_id)

    found: list[Incoming | None] = []
    match event:
        case "MESSAGE_CREATE":
            found = [translator.post(data, await place())]
        case "MESSAGE_UPDATE":
            found = [translator.edit(data, await place())]
        case "MESSAGE_DELETE" | "MESSAGE_DELETE_BULK":
            where = await place()
            found = [translator.deletion(post_id, where) for post_id in data.get("ids") or [data["id"]]]
        case "INTERACTION_CREATE" if data["type"] in _INTERACTIONS:
            found = [translator.interaction(data, await place())]
    return [message for message in found if message]


def _to_sender(text: str) -> Json:
    """Returns an answer to an interaction that only its sender sees."""
    flags = MessageFlags(ephemeral=True, suppress_embeds=True).value
    data = {"content": render.literal(text), "flags": flags, "allowed_mentions": {"parse": []}}
    return {"type": InteractionResponseType.channel_message.value, "data": data}
