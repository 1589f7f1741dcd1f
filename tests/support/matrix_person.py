"""A person on Matrix, with a client of their own that shares no code with the gateway's channel."""

import asyncio
import io
import logging
import time
import uuid
from contextlib import suppress

import aiohttp
import nio
from nio.crypto.attachments import decrypt_attachment

PATIENCE_S = 60
ENCRYPTION = {"type": "m.room.encryption", "state_key": "", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}

logging.getLogger("nio.client.async_client").setLevel(logging.ERROR)  # it warns at each try while the server is down


class Person:
    """Syncs in the background while it is entered, and waits out a server that is down. `client` is nio's own.

    Events are the dictionaries of the Matrix specification, decrypted. One that could not be decrypted keeps the type
    `m.room.encrypted`, and one that was has `"was_encrypted": True`.
    """

    def __init__(self, url, account, folder):
        self.account, self.user_id = account, account.user_id
        config = nio.AsyncClientConfig(encryption_enabled=True, max_timeout_retry_wait_time=0.5)
        self.client = nio.AsyncClient(url, account.user_id, store_path=folder, config=config)
        self.client.restore_login(account.user_id, account.device_id, account.access_token)
        self._sending = asyncio.Lock()  # nio cannot share a room's key for two sends at once

    async def __aenter__(self):
        _checked(await self.client.keys_upload())
        _checked(await self.client.sync())
        self._syncing = asyncio.create_task(self._keep_syncing())
        return self

    async def __aexit__(self, *_):
        self._syncing.cancel()
        try:
            with suppress(asyncio.CancelledError):
                await self._syncing
        finally:
            await self.client.close()

    async def _keep_syncing(self):
        while True:
            with suppress(aiohttp.ClientError):  # a response that was cut short
                await self.client.sync(timeout=10_000)
                if self.client.should_upload_keys:
                    await self.client.keys_upload()

    async def create_room(self, *invited, encrypted=True, direct=None, name=None):
        """Returns the room's id. It is a direct chat if one user is invited, unless `direct` says otherwise."""
        created = await self.client.room_create(
            name=name,
            invite=invited,
            is_direct=len(invited) == 1 if direct is None else direct,
            initial_state=[ENCRYPTION] if encrypted else [],
        )
        await self.wait_for_member(_checked(created).room_id, self.user_id)
        return created.room_id

    async def join(self, room):
        _checked(await self.client.join(room))
        await self.wait_for_member(room, self.user_id)

    async def wait_for_member(self, room, user_id):
        async def has_joined():
            known = self.client.rooms.get(room)
            return known and user_id in known.users and user_id not in known.invited_users

        await self._until(has_joined, f"{user_id} did not join", every_s=0.02)

    async def send(self, room, content, kind="m.room.message"):
        """Returns the event's id. However often the request must be repeated, the room gets one event."""
        transaction = str(uuid.uuid4())
        async with self._sending:
            while True:
                with suppress(aiohttp.ClientError):
                    if self.client.should_query_keys:
                        await self.client.keys_query()
                    sent = await self.client.room_send(room, kind, content, transaction, ignore_unverified_devices=True)
                    return _checked(sent).event_id

    async def say(self, room, text, *, thread=None, reply_to=None, mention=None):
        """`thread` and `reply_to` are ids of events, and `mention` is a user's."""
        content = {"msgtype": "m.text", "body": text, "m.mentions": {"user_ids": [mention]} if mention else {}}
        if thread:
            content["m.relates_to"] = {
                "rel_type": "m.thread",
                "event_id": thread,
                "is_falling_back": not reply_to,
                "m.in_reply_to": {"event_id": reply_to or thread},
            }
        elif reply_to:
            content["m.relates_to"] = {"m.in_reply_to": {"event_id": reply_to}}
        return await self.send(room, content)

    def discard_key(self, room):
        """Has the next message in the room bring a new key, as a client does every so often."""
        self.client.invalidate_outbound_session(room)

    async def edit(self, room, event_id, text):
        new = {"msgtype": "m.text", "body": text}
        relation = {"rel_type": "m.replace", "event_id": event_id}
        return await self.send(room, new | {"body": f"* {text}", "m.new_content": new, "m.relates_to": relation})

    async def react(self, room, event_id, emoji):
        relation = {"rel_type": "m.annotation", "event_id": event_id, "key": emoji}
        return await self.send(room, {"m.relates_to": relation}, "m.reaction")

    async def redact(self, room, event_id):
        return _checked(await self.client.room_redact(room, event_id)).event_id

    async def send_file(self, room, name, data, media_type, *, msgtype="m.file", caption=None):
        encrypt = self.client.rooms[room].encrypted
        uploaded, keys = await self.client.upload(io.BytesIO(data), media_type, name, encrypt, filesize=len(data))
        url = _checked(uploaded).content_uri
        content = {"msgtype": msgtype, "body": caption or name, "filename": name}
        content["info"] = {"mimetype": media_type, "size": len(data)}
        return await self.send(room, content | ({"file": keys | {"url": url}} if encrypt else {"url": url}))

    async def download(self, content):
        """The bytes of the file in an event's content."""
        if file := content.get("file"):
            body = _checked(await self.client.download(file["url"])).body
            return decrypt_attachment(body, file["key"]["k"], file["hashes"]["sha256"], file["iv"])
        return _checked(await self.client.download(content["url"])).body

    async def events(self, room):
        """All that the server holds of the room, oldest first."""
        events, start = [], None
        while True:
            page = _checked(
                await self.client.room_messages(room, start, direction=nio.MessageDirection.front, limit=500)
            )
            events += [event.source | {"was_encrypted": getattr(event, "decrypted", False)} for event in page.chunk]
            if not page.chunk or not page.end:
                return events
            start = page.end

    async def texts(self, room):
        """What the others' messages show now."""
        return [text for event, text in shown(await self.events(room)) if event["sender"] != self.user_id]

    async def wait_for_text(self, room, part):
        """Returns `texts`, once one of them has this part."""

        async def has_come():
            texts = await self.texts(room)
            return any(part in text for text in texts) and texts

        return await self._until(has_come, f"nobody said {part!r}", every_s=0.1)

    async def _until(self, check, complaint, every_s):
        deadline = time.monotonic() + PATIENCE_S
        while not (result := await check()):
            assert not self._syncing.done(), self._syncing.exception()
            assert time.monotonic() < deadline, complaint
            await asyncio.sleep(every_s)
        return result


def shown(events):
    """Each message that a client would show, as its first event and its latest text. A redacted one has no body."""
    messages = {}
    for event in events:
        content = event["content"]
        if event["type"] != "m.room.message" or "body" not in content:
            continue
        relation = content.get("m.relates_to", {})
        if relation.get("rel_type") != "m.replace":
            messages[event["event_id"]] = (event, content["body"])
        elif (edited := messages.get(relation["event_id"])) and edited[0]["sender"] == event["sender"]:
            messages[relation["event_id"]] = (edited[0], content["m.new_content"]["body"])
    return list(messages.values())


def _checked(response):
    assert not isinstance(response, nio.ErrorResponse), response
    return response
