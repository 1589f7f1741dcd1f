"""Forgets a person, from any process: ends their work, and then erases it in short transactions."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from random import Random
from typing import cast

from turnkeeper.core.approval import Verdict
from turnkeeper.core.channel import Address, Channel, Content
from turnkeeper.core.compose import poster_mark
from turnkeeper.core.record import Body, Response, Result, SystemNote, UserEntry
from turnkeeper.core.retry import Retry
from turnkeeper.core.rows import Conversation, Turn
from turnkeeper.core.states import DeliveryState, Ending, State
from turnkeeper.engine.conversation import approvals, turns
from turnkeeper.engine.conversation.options import Options
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.store.db.store import Store
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.maintenance import erasure
from turnkeeper.store.maintenance.erasure import ERASED, Cut
from turnkeeper.store.maintenance.traces import Subject
from turnkeeper.store.queries import conversations
from turnkeeper.store.queries.conversations import ConversationRows

_BECAUSE = "its sender was forgotten"


class _Bystander:
    """Stands in for the node in a process that serves nothing. It says nothing either, so it needs no channel."""

    def __init__(self, now: float) -> None:
        self.options, self.random, self._now = Options(model=""), Random(), now

    def open(self, tx: Transaction, conversation: Conversation) -> ConversationTx:
        return ConversationTx(ConversationRows(tx, conversation, self._now), cast(Channel, None), self)

    def drives(self, address: Address) -> bool:
        return False

    def is_alive(self, tx: Transaction, name: str | None) -> bool:
        return True


def halt(store: Store, who: Subject, now: float) -> list[Cut]:
    """Ends the person's work, so that nothing that was under way for them can commit. Returns what is to be erased."""
    store.run_now(partial(erasure.shut_out, who=who, now=now))
    return [store.run_now(partial(_halt, who=who, where=where, now=now)) for where in (*who.own, *who.shared)]


def _halt(tx: Transaction, who: Subject, where: int, now: float) -> Cut:
    chat = _Bystander(now).open(tx, conversations.lock(tx, where))
    conversation, whole = chat.conversation, where in who.own
    theirs = [message for message in chat.rows.inbox if whole or message.sender_id in who.people]
    in_turn = chat.rows.turn and (
        chat.rows.turn.initiator_id in who.people or any(m.turn_id == chat.rows.turn_id for m in theirs)
    )
    if whole or in_turn:
        conversation.epoch += 1  # fences a send, a summary and an ACP agent too
    if chat.rows.turn and (whole or in_turn):
        _end_turn(chat, {message.id for message in theirs})
    chat.move_all(theirs, State.REFUSED, _BECAUSE)
    if theirs and not chat.rows.inbox:
        conversation.retry, conversation.parked_until = Retry(), None
    if whole:
        approvals.withdraw(chat, _BECAUSE, turn_only=False)
        for approval in chat.rows.open_approvals():
            approvals.close(chat, approval, Verdict.WITHDRAWN, "withdrawn: the admin was forgotten")
        conversation.session_id = conversation.summary = conversation.preview_id = None
        conversation.mode = conversation.model = conversation.agent = conversation.folder = None
        conversation.effort = None
        conversation.retry, conversation.parked_until, conversation.fallback = Retry(), None, None
    for delivery in chat.rows.outbox.all():
        if whole or (delivery.turn_id and tx.get(Turn, delivery.turn_id).initiator_id in who.people):
            chat.rows.outbox.move(delivery, DeliveryState.DROPPED)
    return erasure.cut(chat.rows, who)


def _end_turn(chat: ConversationTx, theirs: set[int]) -> None:
    """Ends the open turn. Other people's messages in it get a new turn at once."""
    for parts in chat.rows.bundles(State.OFFERED):
        chat.move_all(parts, State.WAITING, "its offer was cut short")
    others = [message for message in chat.rows.unanswered if message.id not in theirs]
    turns.close_turn(chat, Ending.STOPPED)
    if others:
        chat.move_all(others, State.PARKED, "its turn was ended")
        chat.conversation.parked_until = chat.now


def erase(store: Store, who: Subject, cuts: list[Cut], now: float) -> None:
    """Erases what `halt` has found."""
    store.run_now(partial(erasure.shut_out, who=who, now=now))  # again, for what a turn saved before it was ended
    store.run_now(partial(erasure.blank_overheard_and_set_aside, who=who))
    store.run_now(partial(erasure.blank_alerts, who=who))
    for at in cuts:
        _erase(store, who, at, now)


def _erase(store: Store, who: Subject, at: Cut, now: float) -> None:
    def in_batches(step: Callable[..., int | None]) -> None:
        after: int | None = 0
        while after is not None:
            after = store.run_now(partial(step, at=at, after=after))

    for session_id in at.sessions:
        rewrite = (lambda *_: None) if at.whole else partial(_without, who, at)
        in_batches(partial(erasure.rewrite_entries, session_id=session_id, rewrite=rewrite))
        if at.whole:
            store.run_now(partial(erasure.blank_session, at=at, session_id=session_id))
    if at.whole or at.messages:
        for approval_id in store.run_now(partial(erasure.approvals_of, at=at, who=who)):
            store.run_now(partial(erasure.blank_approval, approval_id=approval_id, now=now))
        in_batches(erasure.blank_events)
        in_batches(partial(erasure.blank_deliveries, who=who))
    # The messages go last, since they lead to the rest.
    in_batches(partial(erasure.blank_messages, who=who, scrub=partial(_unquoted, who), now=now))


def _without(who: Subject, at: Cut, number: int, turn_id: int | None, body: Body) -> Body:
    """Returns a group's entry without the person.

    An entry keeps its place, so that providers still take the context.
    """
    # A speaker is written with their tag, or by name alone where no id was stored.
    speaker = "|".join([*(rf"[^\n#]*{tag}" for tag in who.tags), *map(re.escape, who.names)])
    if isinstance(body, SystemNote):
        deeds = "edited their earlier message|stopped their own last|sent /undo,"
        about_them = re.match(rf"(?:{speaker}) (?:{deeds}) ", body.text)
        sent_for_them = body.text.startswith(tuple(f"For schedule {schedule}, " for schedule in at.schedules))
        return SystemNote(ERASED) if about_them or sent_for_them else body
    if isinstance(body, Response) and turn_id in at.turns:
        return replace(body, calls=tuple(replace(call, arguments="{}") for call in body.calls), reasoning={})
    if isinstance(body, Result) and turn_id in at.turns:
        return replace(body, text=ERASED, files=())
    if not isinstance(body, UserEntry):
        return body
    if (number, body.at) in at.said or (body.tag in who.tags if body.tag else body.sender in who.names):
        return UserEntry("Someone", body.at, ERASED)
    # As `compose` writes what was overheard, and a quote.
    text = re.sub(rf"(?m)^\| (?:{speaker}):.*\n|^\[In reply to (?:{speaker})\]\n(?:> .*\n)*", "", body.text)
    files = tuple(file for file in body.files if not was_posted_by(who, file.path))
    return replace(body, text=text, files=files, as_typed=body.as_typed if text == body.text else "")


def was_posted_by(who: Subject, path: str) -> bool:
    """Returns whether this is a file of theirs that came along with someone else's message."""
    return any(poster_mark(poster) in path for poster in who.names | who.ids)


def _unquoted(who: Subject, content: Content) -> Content:
    """Returns someone else's message without what it quotes or has overheard from the person."""
    if who.wrote(content.quoted_sender, content.quoted):
        content = replace(content, quote="", quoted="", quoted_files=(), quoted_sender="")
    return replace(
        content, overheard=tuple(post for post in content.overheard if not who.wrote(post.sender, post.name))
    )
