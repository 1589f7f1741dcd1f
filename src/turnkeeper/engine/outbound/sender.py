"""Sends a conversation's deliveries, in order and one at a time.

Each takes two transactions. The first marks it as in flight, so that a crash during the send is known afterwards. The
second records what the platform answered.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from hashlib import sha256
from typing import TypeVar

from turnkeeper.core import limits
from turnkeeper.core.channel import (
    LOCAL_CHANNELS,
    Address,
    Channel,
    Chunk,
    Moved,
    OutcomeUnknown,
    Rejected,
    RepliedTo,
    SendError,
    ServerFault,
    TryAgain,
    TryLater,
    TryPlain,
)
from turnkeeper.core.channel_abilities import (
    CanFindSent,
    ConnectsToSend,
    SupportsEdit,
    SupportsUpload,
    SupportsVoice,
    TakesEachKeyOnce,
    TakesWholeAnswers,
)
from turnkeeper.core.events import EventKind
from turnkeeper.core.retry import backoff
from turnkeeper.core.rows import Delivery, DeliveryKind
from turnkeeper.core.states import DeliveryState, State
from turnkeeper.core.text import capitalised, one_line
from turnkeeper.engine.conversation import approvals, moved_chats
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import unread, voice
from turnkeeper.engine.outbound import detours, replies, whole_answers
from turnkeeper.engine.outbound.detours import GivenUp
from turnkeeper.engine.runtime.node import EXPECTED, Lease
from turnkeeper.engine.runtime.rate_limit import OwnRate
from turnkeeper.engine.runtime.rate_windows import Ticket
from turnkeeper.plumbing.pools import FILE_MEMORY
from turnkeeper.store.queries import records, stored_files

log = logging.getLogger(__name__)
T = TypeVar("T")

EDITS = 8  # tries of an edit or a deletion whose responses are lost
HARMLESS_RESENDS = 20  # after crashes in a row. It has a bound, since the send itself may be what crashes
FAULTS = 3  # tries of a transaction that raises an unexpected exception

_AT_ONCE = 0.0  # a time that has always come
_AMENDMENTS = (DeliveryKind.REMOVAL, DeliveryKind.UPDATE)
_NEVER_REPEATED = (DeliveryKind.STATUS, DeliveryKind.VOICE)  # they say nothing that the answer's text does not


class _Fault(OutcomeUnknown):
    """The channel raised an unexpected exception, before or after it reached the platform."""


class _Waiting(Enum):
    """What an outbox holds."""

    NOTHING = auto()
    COMMAND_REPLY = auto()  # perhaps behind other deliveries
    OTHER = auto()


@dataclass(frozen=True)
class _Attempt:
    """One try to send a delivery."""

    delivery: Delivery
    target: str | None  # the message to edit or delete; None sends a new one
    repeat: bool = False
    file_bytes: int = 0
    replies_to: RepliedTo | None = None
    plain: bool = False

    @property
    def own_rate(self) -> OwnRate | None:
        """Returns the rate that a platform may have for this kind of call."""
        if self.target is None:
            return OwnRate.UPLOAD if self.delivery.chunk.files else None
        return OwnRate.DELETE if self.delivery.kind is DeliveryKind.REMOVAL else OwnRate.EDIT


async def send(lease: Lease) -> None:
    """Sends what is in the conversation's outbox, and returns when that is empty."""
    node = lease.node
    due_at: float | None = _AT_ONCE  # None once the outbox is empty
    put_off: _Attempt | None = None  # the last attempt, if it has to wait for a further place under the rate limits
    if isinstance(lease.channel, ConnectsToSend):  # which is too costly to do for nothing
        due_at = await _decide(lease, _next_due)
    while due_at is not None and _may_send(lease, due_at):
        if due_at > node.now():
            await lease.rest(due_at)
            due_at = await _decide(lease, _next_due)  # a preview may have given way
            continue
        own_rate = put_off.own_rate if put_off else None
        with closing(node.rate_limiter.queue(lease.channel, lease.address, lease.bell.set, own_rate)) as ticket:
            if not ticket.is_ready and not await _wait_in_line(lease, ticket):
                return
            connection = lease.channel.connection() if isinstance(lease.channel, ConnectsToSend) else None
            async with connection or nullcontext(lease.channel) as channel:
                if connection and node.stopping.is_set():  # there may be no time left to see the send through
                    return
                due_at, put_off = await _try_first(lease, channel, ticket, put_off)


def _may_send(lease: Lease, due_at: float) -> bool:
    """Returns whether to go on. A bot that has been removed still sends what is ready, but waits out no failure."""
    node = lease.node
    is_ours = node.drives(lease.address) or (node.is_leaving(lease.address) and due_at <= node.now())
    return is_ours and not node.stopping.is_set()


async def _wait_in_line(lease: Lease, ticket: Ticket) -> bool:
    """Waits until the rate limits allow a send. Returns False if none is wanted any more.

    Whoever sends a command is watching for its reply, so that chat does not wait behind a crowd's answers.
    """
    while _may_send(lease, _AT_ONCE):
        if ticket.is_ready:
            return True
        waiting = await _decide(lease, _what_waits)
        if waiting is _Waiting.NOTHING:  # a preview may have given way
            break
        if waiting is _Waiting.COMMAND_REPLY:
            ticket.hurry()
        await lease.rest(None)
    return False


async def _try_first(
    lease: Lease, channel: Channel, ticket: Ticket, put_off: _Attempt | None
) -> tuple[float | None, _Attempt | None]:
    """Tries to send the first delivery. Returns when to go on, and the attempt if it needs a further place.

    It waits for that place in the outbox like any other delivery, so /stop can drop it and a crash leaves no doubt.
    """
    node = lease.node
    attempt = await _decide(lease, partial(_begin, editing=lease.address in node.indicators.editing))
    if not isinstance(attempt, _Attempt):
        return attempt, None
    if put_off and (put_off.delivery.id, put_off.target) == (attempt.delivery.id, attempt.target):
        attempt = replace(attempt, plain=put_off.plain)
    if node.rate_limiter.extend(ticket, channel, attempt.own_rate):
        attempt, outcome = await _transmit(lease, channel, attempt, ticket)
    else:
        ticket.close()
        outcome = TryAgain("its own rate has no room")
    due_at = await _decide(lease, partial(_settle, attempt=attempt, outcome=outcome, jitter=node.random.random()))
    if isinstance(outcome, TryPlain):
        attempt = replace(attempt, plain=True)
    return due_at, attempt if isinstance(outcome, TryAgain) else None


async def _decide(lease: Lease, change: Callable[[ConversationTx], T]) -> T | float:
    """Runs one of the sender's transactions. If it keeps failing, the first delivery is given up, to free the rest."""
    for _ in range(FAULTS):
        try:
            return await lease.transact(change)
        except EXPECTED:
            raise
        except Exception as error:
            lease.node.report("sending a reply", error, lease.id)
            cause = _own_fault(error)
        await asyncio.sleep(1)
    with lease.node.reporting("sending a reply", lease.id):
        return await lease.transact(_pass_over, partial(_give_up, cause=cause, why=GivenUp.REFUSED))
    return await lease.transact(_pass_over, partial(mark_undeliverable, cause=cause))


def _pass_over(chat: ConversationTx, close: Callable[[ConversationTx, Delivery], None]) -> float:
    """Closes the first delivery, and returns when to look again, which is at once."""
    if delivery := next(iter(whole_answers.ready(chat)), None):
        close(chat, delivery)
    return _AT_ONCE


def _own_fault(error: Exception) -> str:
    return f"a fault in the gateway: {type(error).__name__}"


async def _transmit(
    lease: Lease, channel: Channel, attempt: _Attempt, ticket: Ticket
) -> tuple[_Attempt, str | SendError]:
    """Makes the attempt. Returns it, with the post's id on the platform or else the error."""
    address, delivery = lease.address, attempt.delivery
    key = sha256(f"{delivery.id} {delivery.tried_at}".encode()).hexdigest()[:24]
    chunk = replace(delivery.chunk, key=key, replies_to=attempt.replies_to, plain=attempt.plain)
    try:
        if delivery.repeats and attempt.target is None and isinstance(channel, CanFindSent):
            with suppress(OutcomeUnknown, Rejected), _faults_sorted(lease):  # then nobody can tell, and the label stays
                found = await channel.find(address, chunk, delivery.tried_at or delivery.queued_at)
                attempt = replace(attempt, repeat=False)
                if found:
                    return attempt, found
        with _faults_sorted(lease):
            async with _files_to_upload(lease, attempt, ticket) as files:
                await lease.node.make_sure()
                with ticket.calling():
                    return attempt, await _call(channel, address, attempt, chunk, files)
    except TryAgain as error:  # which is no failure
        return attempt, error
    except SendError as error:
        error.args = (lease.node.options.reword(channel.name, str(error)),)  # its class still says what to do
        if not delivery.attempts or isinstance(error, Rejected):
            log.warning("A delivery failed: %s", error)
        if error.after:
            lease.node.rate_limiter.pause(channel, address, error.after)
        return attempt, error


@contextmanager
def _faults_sorted(lease: Lease) -> Iterator[None]:
    """Reports a channel's unexpected exception, and turns it into a failure of this one try."""
    try:
        yield
    except (SendError, *EXPECTED):
        raise
    except Exception as error:
        lease.node.report("sending a reply", error, lease.id)
        raise _Fault(_own_fault(error)) from error


@asynccontextmanager
async def _files_to_upload(lease: Lease, attempt: _Attempt, ticket: Ticket) -> AsyncIterator[list[bytes]]:
    """Reads the delivery's files, if it has any, once there is room for them in memory."""
    chunk = attempt.delivery.chunk
    if attempt.target is None and chunk.files and (chunk.parts or isinstance(lease.channel, SupportsUpload)):
        ticket.step_aside()  # or files that wait for memory could hold all of the account's places
        async with FILE_MEMORY.hold(attempt.file_bytes, owner=lease.address):
            files = await lease.transact(lambda chat: [stored_files.of_chunk(chat.tx, file) for file in chunk.files])
            await _come_back(lease, ticket)
            if await lease.transact(_was_dropped, attempt.delivery.id):
                raise TryAgain("it was stopped or erased while it waited")  # so the next delivery is tried
            yield files
    else:
        yield []


def _was_dropped(chat: ConversationTx, delivery_id: int) -> bool:
    return chat.rows.outbox.get(delivery_id).state is DeliveryState.DROPPED


async def _come_back(lease: Lease, ticket: Ticket) -> None:
    """Waits for the ticket's places. A shutdown ends the wait, or a delivery that never left would stay in flight."""
    ticket.come_back()
    while not ticket.is_ready:
        if lease.node.stopping.is_set():
            raise TryLater("the gateway stopped while it waited for the rate limit")
        await lease.rest(None)


async def _call(channel: Channel, address: Address, attempt: _Attempt, chunk: Chunk, files: list[bytes]) -> str:
    if chunk.parts and isinstance(channel, TakesWholeAnswers):
        return await channel.send_whole(address, chunk, files, repeat=attempt.repeat)
    file = files[0] if files else None
    if file is not None and attempt.delivery.kind is DeliveryKind.VOICE and isinstance(channel, SupportsVoice):
        return await channel.send_voice(address, chunk, file)
    if file is not None and isinstance(channel, SupportsUpload):
        return await channel.upload(address, chunk, file, repeat=attempt.repeat)
    if attempt.target is None:
        return await channel.send(address, chunk, repeat=attempt.repeat)
    assert isinstance(channel, SupportsEdit)
    if attempt.delivery.kind is DeliveryKind.REMOVAL:
        await channel.delete(address, attempt.target)
    else:
        await channel.edit(address, attempt.target, chunk)
    return attempt.target


def _head(chat: ConversationTx) -> Delivery | None:
    """Returns the first delivery that is still worth sending, after closing those before it that are not."""
    while delivery := whole_answers.first(chat):
        if delivery.state is DeliveryState.IN_FLIGHT:  # and not by us, who settle each before looking again
            _lost(chat, delivery, "the gateway went down while sending it")
        elif delivery.kind is DeliveryKind.VOICE and delivery.attempts and chat.rows.outbox.count() > 1:
            _give_up(chat, delivery, "it was delayed, and would have held up other replies", GivenUp.TOO_LATE)
        elif _is_moot(chat, delivery):
            chat.rows.outbox.move(delivery, DeliveryState.DROPPED)
        else:
            return delivery
    return None


def _is_moot(chat: ConversationTx, delivery: Delivery) -> bool:
    """Returns whether later events have made the delivery pointless."""
    if delivery.kind is DeliveryKind.UPDATE:
        return not (
            isinstance(chat.channel, SupportsEdit) and chat.rows.outbox.get(delivery.replaces_id or 0).platform_id
        )
    if delivery.kind is DeliveryKind.STATUS:
        return delivery.turn_id != chat.rows.turn_id
    # One that may have arrived is looked for all the same, so that the answer can take its place.
    return (
        delivery.kind is DeliveryKind.PREVIEW and delivery.id != chat.conversation.preview_id and not delivery.repeats
    )


def _next_due(chat: ConversationTx) -> float | None:
    return delivery.due_at if (delivery := _head(chat)) else None


def _what_waits(chat: ConversationTx) -> _Waiting:
    if _head(chat) is None:
        return _Waiting.NOTHING
    return _Waiting.COMMAND_REPLY if chat.rows.outbox.has_command_reply() else _Waiting.OTHER


def _begin(chat: ConversationTx, editing: bool) -> _Attempt | float | None:
    """Marks the first delivery as in flight and returns the attempt, or else returns when to look again."""
    delivery = _head(chat)
    if delivery is None or delivery.due_at > chat.now:
        return delivery.due_at if delivery else None
    preview = chat.rows.outbox.get(delivery.replaces_id) if delivery.replaces_id else None
    if preview and preview.platform_id:
        if delivery.kind in _AMENDMENTS:
            return _Attempt(delivery, preview.platform_id)
        fresh = chat.now - (preview.done_at or 0) <= limits.PREVIEW_FRESH_S
        # An interim edit that is still on its way could land on top of the final one.
        if fresh and not editing and not delivery.repeats and not _must_come_lower(chat, preview, delivery):
            return _Attempt(delivery, preview.platform_id)
    chat.rows.outbox.move(delivery, DeliveryState.IN_FLIGHT)
    delivery.tried_at = delivery.tried_at or chat.now
    repeat = bool(delivery.repeats or (preview and preview.state is DeliveryState.UNCONFIRMED))
    file_bytes = stored_files.size_of_all(chat.tx, delivery.chunk)
    return _Attempt(delivery, None, repeat, file_bytes, replies.replied_to(chat, delivery))


def _must_come_lower(chat: ConversationTx, preview: Delivery, delivery: Delivery) -> bool:
    """Returns whether the delivery, in its preview's place, would stand above something that it should follow."""
    # The page has moved its preview already, and the other local channels only append.
    is_on_platform = chat.conversation.channel not in LOCAL_CHANNELS
    past = chat.rows.past
    return past.sent_between(preview, delivery) or (is_on_platform and past.took_in_since(preview, delivery))


def _settle(chat: ConversationTx, attempt: _Attempt, outcome: str | SendError, jitter: float) -> float | None:
    """Records the outcome of an attempt, and returns when the next delivery is due."""
    delivery, is_new = chat.rows.outbox.get(attempt.delivery.id), attempt.target is None
    if isinstance(outcome, str):
        delivery.platform_id = outcome
        chat.rows.outbox.move(
            delivery, DeliveryState.UNCONFIRMED if delivery.repeats and attempt.repeat else DeliveryState.SENT
        )
        kind = EventKind.DELIVERED if delivery.kind is DeliveryKind.ANSWER else EventKind.SENT
        chat.log(
            kind,
            "labelled as a possible repeat" if attempt.repeat else "",
            message=delivery.message,
            turn_id=delivery.turn_id,
            delivery_id=delivery.id,
        )
        unread.note_sent(chat.rows, delivery)
        chat.effects.measure("delivery", chat.conversation.channel, chat.now - delivery.queued_at)
        if is_new:
            _remove_preview(chat, delivery)
    elif delivery.state is DeliveryState.DROPPED:
        pass  # it was stopped or erased on its way, so it is not tried again
    elif isinstance(outcome, TryAgain):
        _put_back(chat, delivery)
    elif isinstance(outcome, OutcomeUnknown) and is_new:
        _settle_unknown(chat, delivery, outcome, was_labelled=attempt.repeat, jitter=jitter)
    elif isinstance(outcome, Moved) and moved_chats.follow(chat.tx, chat.conversation.address, outcome.chat):
        _put_back(chat, delivery)
        delivery.replaces_id = None
    elif not is_new and _cannot_be_edited(delivery, outcome):
        if delivery.kind in _AMENDMENTS:
            _give_up(chat, delivery, str(outcome), GivenUp.REFUSED)
        else:
            delivery.attempts = 0
            _remove_preview(chat, delivery)  # it cannot be edited, so the text goes as a new message
    elif isinstance(outcome, Rejected | Moved):
        _give_up(chat, delivery, str(outcome), GivenUp.REFUSED)
    elif chat.now - delivery.queued_at > limits.DELIVERY_S:
        _give_up(chat, delivery, str(outcome), GivenUp.TOO_LATE)
    else:
        if not delivery.attempts:
            _log(chat, delivery, EventKind.DELAYED, str(outcome))
        _put_back(chat, delivery)
        delivery.due_at = chat.now + (outcome.after or backoff(delivery.attempts, jitter))
        delivery.delayed_at, delivery.attempts = chat.now, delivery.attempts + 1
    return _next_due(chat)


def _settle_unknown(
    chat: ConversationTx, delivery: Delivery, outcome: OutcomeUnknown, *, was_labelled: bool, jitter: float
) -> None:
    """Deals with a new message that may or may not have arrived."""
    keeps_raising = isinstance(outcome, _Fault) and delivery.attempts >= limits.REPEATS
    if keeps_raising or chat.now - delivery.queued_at > limits.DELIVERY_S:
        delivery.repeats = max(delivery.repeats, 1)  # so that it is labelled if /retry sends it again
        _give_up(chat, delivery, str(outcome), GivenUp.REFUSED if keeps_raising else GivenUp.TOO_LATE)
        return
    if not was_labelled:  # the earlier tries are known not to have arrived
        delivery.repeats = 0
    elif isinstance(outcome, ServerFault) and delivery.repeats:  # or a short outage would use up the resends
        delivery.repeats -= 1
    _lost(chat, delivery, str(outcome))
    delivery.attempts += 1
    delivery.delayed_at, delivery.due_at = chat.now, chat.now + backoff(delivery.attempts, jitter)


def _cannot_be_edited(delivery: Delivery, outcome: SendError) -> bool:
    """Returns whether an edit or a deletion should not be tried again."""
    # A bug in a client library looks like a lost response, and would otherwise hold the outbox for a day.
    lost = isinstance(outcome, OutcomeUnknown) and not isinstance(outcome, ServerFault)
    return isinstance(outcome, Rejected | _Fault) or (lost and delivery.attempts + 1 >= EDITS)


def _lost(chat: ConversationTx, delivery: Delivery, cause: str) -> None:
    """Sends a delivery again with a label. After the last resend, its chat is told that it may not have arrived.

    This is the one exception to "once": nobody can tell whether it arrived.
    """
    _log(chat, delivery, EventKind.UNCONFIRMED, cause)
    unfindable = delivery.kind is DeliveryKind.PREVIEW and not isinstance(chat.channel, CanFindSent)
    is_harmless = isinstance(chat.channel, TakesEachKeyOnce) and delivery.repeats < HARMLESS_RESENDS
    if is_harmless or not (unfindable or delivery.kind in _NEVER_REPEATED or delivery.repeats >= limits.REPEATS):
        _put_back(chat, delivery)
        delivery.repeats += 1
    elif delivery.kind in detours.REPLIES:
        _give_up(chat, delivery, cause, GivenUp.IN_DOUBT)
    else:
        chat.rows.outbox.move(delivery, DeliveryState.UNCONFIRMED)


def _give_up(chat: ConversationTx, delivery: Delivery, cause: str, why: GivenUp) -> None:
    """Closes the delivery as undeliverable, and sees that someone is told."""
    mark_undeliverable(chat, delivery, cause)
    if delivery.kind is DeliveryKind.VOICE:
        voice.tell_of_failure(chat, f"{capitalised(one_line(cause))}.")
        return
    closed = len(chat.effects.closed_approvals)
    approvals.undeliverable(chat, delivery, cause)
    if len(chat.effects.closed_approvals) == closed:  # a request that could not be shown has a notice of its own
        detours.follow(chat, delivery, cause, why)


def mark_undeliverable(chat: ConversationTx, delivery: Delivery, cause: str) -> None:
    """Closes the delivery, and the messages that it answers, as undeliverable. It tells nobody."""
    chat.rows.outbox.move(delivery, DeliveryState.UNDELIVERABLE)
    chat.log(EventKind.UNSENT, cause, message=delivery.message, turn_id=delivery.turn_id, delivery_id=delivery.id)
    if delivery.kind in (DeliveryKind.ANSWER, DeliveryKind.PROGRESS):
        records.mark_unshown(chat.rows, delivery)
    if delivery.kind is DeliveryKind.ANSWER:
        answered = (message for message in chat.rows.past.answered_by(delivery) if message.state is State.ANSWERED)
        chat.move_all(answered, State.UNDELIVERABLE, cause)


def _put_back(chat: ConversationTx, delivery: Delivery) -> None:
    """Makes the delivery ready for another try. An edit has been so all along."""
    if delivery.state is DeliveryState.IN_FLIGHT:
        chat.rows.outbox.move(delivery, DeliveryState.PENDING)


def _remove_preview(chat: ConversationTx, delivery: Delivery) -> None:
    if delivery.replaces_id and chat.rows.outbox.get(delivery.replaces_id).platform_id:
        chat.queue(DeliveryKind.REMOVAL, Chunk("")).replaces_id = delivery.replaces_id
    delivery.replaces_id = None


def _log(chat: ConversationTx, delivery: Delivery, kind: EventKind, detail: str) -> None:
    if delivery.kind is DeliveryKind.ANSWER:
        chat.log(kind, detail, message=delivery.message, turn_id=delivery.turn_id)
