"""Asks WhatsApp for updates by long polling, and saves the offset only after they are committed."""

import asyncio
import json
import logging
from contextlib import suppress
from dataclasses import replace

from turnkeeper.channels import backoff_s
from turnkeeper.channels.whatsapp import translate
from turnkeeper.channels.whatsapp.api import Page, WhatsAppApi
from turnkeeper.channels.whatsapp.cursor import Cursor
from turnkeeper.channels.whatsapp.errors import BadKey
from turnkeeper.core.channel import Incoming, Receiver, SendError
from turnkeeper.core.errors import SetupError

log = logging.getLogger(__name__)

POLL_S = 25
# Each receipt for a post of ours ends a poll. Unspaced polls would use up the minute's 15 in a quick exchange, and then
# nothing would be heard for the rest of it. These two figures make at most 14.
POLLS_AT_ONCE = 3
POLL_EVERY_S = 5.1
BACKOFF_CAP_S = 15
CLOCK_STEP_S = 1  # WhatsApp's times are whole seconds

_REJECTED = (
    "WhatsApp rejected WHATSAPP_AGENT_KEY. Copy it again from the agent's Chat info, and check WHATSAPP_API_URL if it "
    "is set."
)


class Poller:
    def __init__(self, api: WhatsAppApi, inbox: Receiver, name: str, account: str, key_digest: str) -> None:
        self._api, self._inbox = api, inbox
        self._name, self._account, self._key_digest = name, account, key_digest
        self._now = asyncio.get_running_loop().time
        self._rested_at = self._now()  # from when `POLLS_AT_ONCE` could be made again

    async def run(self, cursor: Cursor | None) -> None:
        if cursor is None or cursor.key_digest != self._key_digest:
            cursor = await self._begin(cursor)
            await cursor.save(self._inbox)
        log.info("Listening on WhatsApp.")
        while True:
            page = await self._poll(cursor.offset, POLL_S)
            messages = await self._admit(page, cursor.old_before)
            if (moved := _after(cursor, page, messages)) != cursor:
                await moved.save(self._inbox)
                cursor = moved
            if messages:  # only now, since WhatsApp may drop a message from its list once that is marked as read
                with suppress(SendError):
                    await self._api.mark_read(cursor.latest_message)

    async def _begin(self, earlier: Cursor | None) -> Cursor:
        """Returns the place to read from with a key that has not been used before.

        A poll with no offset would skip what comes between two polls. So a new agent's 30 days of updates are read
        from 0, and the old ones passed over. WhatsApp's own clock says which are old, since ours may be wrong.
        """
        began = self._now()
        page = await self._poll(0, wait_s=0)
        if earlier and page.agent and page.agent == earlier.agent:  # the agent was given a new key
            return replace(earlier, key_digest=self._key_digest)
        old_before = page.answered_at - (self._now() - began) - CLOCK_STEP_S
        return Cursor(self._key_digest, old_before=old_before, agent=page.agent)

    async def _poll(self, offset: int, wait_s: int) -> Page:
        """Polls until WhatsApp answers, and reports each fault. Only a rejected key ends it."""
        failures = 0
        while True:
            await self._wait_for_turn()
            try:
                page = await self._api.poll(offset, wait_s)
            except BadKey:
                raise SetupError(_REJECTED) from None
            except SendError as error:
                self._inbox.report(f"Cannot get messages: {error}. Trying again.")
                await asyncio.sleep(error.after or backoff_s(failures, BACKOFF_CAP_S))
                failures += 1
            else:
                if failures:
                    self._inbox.report("")
                return page

    async def _wait_for_turn(self) -> None:
        allowed_at = self._rested_at - (POLLS_AT_ONCE - 1) * POLL_EVERY_S
        await asyncio.sleep(max(allowed_at - self._now(), 0))
        self._rested_at = max(self._rested_at, self._now()) + POLL_EVERY_S

    async def _admit(self, page: Page, old_before: float) -> list[Incoming]:
        """Returns the page's new messages, once each is committed. One that cannot be translated is set aside."""
        messages = []
        for raw in page.messages:
            if old_before and translate.is_older(raw, old_before):
                continue
            update = {"message": raw, "contacts": page.contacts}
            try:
                message = translate.translate(update, self._name, self._account)
            except Exception as error:
                await self._inbox.set_aside(
                    json.dumps(update).encode(), repr(error), translate.outline(update, self._name, self._account)
                )
                continue
            if message:
                messages.append(message)
        await self._inbox.admit(messages)
        return messages


def _after(cursor: Cursor, page: Page, messages: list[Incoming]) -> Cursor:
    if page.next_offset is None:  # the end of the list, so whatever comes from now on is new
        return replace(cursor, old_before=0)
    latest = messages[-1].platform_id if messages else cursor.latest_message
    return replace(cursor, offset=page.next_offset, agent=page.agent or cursor.agent, latest_message=latest)
