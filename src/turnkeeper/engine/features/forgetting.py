"""Forgets a person, from any process: ends their work, and then erases it in short transactions."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from random import Random
from typing import cast

from turnkeeper.core.approval import Verdict
from turnkeeper.core.channel import Address, Channel, Content
from turnkeeper.core.compose import poster_mark
from turnkeeper.core.record import Body, Response, Result, SystemNote, UserEntry
from turnkeeper.core.retry import Retry
from turnkeeper.core.rows import Conversation
from turnkeeper.core.states import DeliveryState, Ending, JobState, State
from turnkeeper.engine.conversation import approvals, turns
from turnkeeper.engine.conversation.options import Options
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.store.db.store import Store
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.maintenance import erasure
from turnkeeper.store.maintenance.erasure import Cut
from turnkeeper.store.maintenance.traces import ERASED, Subject
from turnkeeper.store.queries import conversations, jobs
from turnkeeper.store.queries.conversations import ConversationRows

Step = Callable[..., int | None]  # takes a transaction and `after`, and does one batch, as `erasure` describes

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
    return halt_in(_Bystander(now).open(tx, conversations.lock(tx, where)), who, _BECAUSE)


def halt_in(chat: ConversationTx, who: Subject, because: str) -> Cut:
    """Ends their work in one chat, which is all of its work if it is their own."""
    whole = chat.id in who.own
    _end_work(chat, who, because, whole=whole)
    for job in jobs.running_in(chat.tx, chat.id):
        if whole or job.person_id in who.people:
            _end_job(chat.other(job.conversation_id), who, because)
    at = erasure.cut(chat.rows, who)
    erasure.keep_out_of_record(chat.rows, at)
    numbers = set(at.messages.values())
    for delivery in chat.rows.outbox.all():
        if whole or delivery.turn_id in at.turns or delivery.job_id in at.jobs or delivery.message in numbers:
            chat.rows.outbox.move(delivery, DeliveryState.DROPPED)
    for message in chat.rows.past.unspoken():
        if message.number in numbers:
            message.unspoken = None
    if whole:
        _forget_choices(chat.conversation)
    return at


def _end_work(chat: ConversationTx, who: Subject, because: str, *, whole: bool) -> None:
    """Refuses their messages that have no fate yet, and ends a turn that is for them. `whole` says that all is."""
    conversation = chat.conversation
    theirs = [message for message in chat.rows.inbox if whole or message.sender_id in who.people]
    in_turn = chat.rows.turn and (
        chat.rows.turn.initiator_id in who.people or any(m.turn_id == chat.rows.turn_id for m in theirs)
    )
    if whole or in_turn:
        conversation.epoch += 1  # fences a send, a summary and an ACP agent too
    if chat.rows.turn and (whole or in_turn):
        _end_turn(chat, {message.id for message in theirs})
    chat.move_all(theirs, State.REFUSED, because)
    if theirs and not chat.rows.inbox:
        conversation.retry, conversation.parked_until = Retry(), None
    if whole:
        approvals.withdraw(chat, because, turn_only=False)
        for approval in chat.rows.open_approvals():
            approvals.close(chat, approval, Verdict.WITHDRAWN, "withdrawn: the chat where it was put was erased")
        conversation.summary = conversation.summary_for = conversation.parked_until = None
        conversation.retry = Retry()


def _end_job(own: ConversationTx, who: Subject, because: str) -> None:
    """Stops a job without a result, since there is nobody left to tell. Its node ends its command at the next sweep."""
    assert own.rows.job
    if own.rows.job.ended_at is None:  # or else it ended while this waited for its lock
        _end_work(own, who, because, whole=True)
        own.rows.move_job(JobState.STOPPED)


def _forget_choices(conversation: Conversation) -> None:
    conversation.session_id = conversation.preview_id = conversation.unrecorded_from = None
    conversation.mode = conversation.model = conversation.agent = conversation.folder = None
    conversation.effort = conversation.fallback = conversation.belongs_to = conversation.voice = None
    conversation.title, conversation.pinned, conversation.last_read = "", False, conversation.last_news


def _end_turn(chat: ConversationTx, theirs: set[int]) -> None:
    """Ends the open turn. Other people's messages in it get a new turn at once."""
    for parts in chat.rows.bundles(State.OFFERED):
        chat.move_all(parts, State.WAITING, "its offer was cut short")
    others = [message for message in chat.rows.unanswered if message.id not in theirs]
    turns.close_calls(chat, Ending.STOPPED)
    turns.end_turn(chat, Ending.STOPPED)  # with no line about what its tools did
    if others:
        chat.move_all(others, State.PARKED, "the work on it was ended")
        chat.conversation.parked_until = chat.now


def erase(store: Store, who: Subject, cuts: list[Cut], now: float) -> None:
    """Erases what `halt` has found."""
    store.run_now(partial(erasure.shut_out, who=who, now=now))  # again, for what a turn saved before it was ended
    store.run_now(partial(erasure.blank_overheard_and_set_aside, who=who))
    store.run_now(partial(erasure.blank_alerts, who=who))
    store.run_now(partial(erasure.delete_saved_values, who=who))
    for step in steps(who, cuts, now):
        after: int | None = 0
        while after is not None:
            after = store.run_now(partial(step, after=after))


def steps(who: Subject, cuts: list[Cut], now: float) -> Iterator[Step]:
    """Yields the steps that erase their jobs, and then their part in each of those chats."""
    yield partial(erasure.blank_jobs, who=who, now=now)
    for at in cuts:
        yield from _steps_in_chat(who, at, now)


def _steps_in_chat(who: Subject, at: Cut, now: float) -> Iterator[Step]:
    for session_id in at.sessions:
        rewrite = (lambda *_: None) if at.whole else partial(_without, who, at)
        yield partial(erasure.rewrite_entries, at=at, session_id=session_id, rewrite=rewrite)
        if at.whole:
            yield partial(_blank_session, at=at, session_id=session_id)
    if at.whole or at.messages or at.jobs:
        yield partial(erasure.blank_approvals, at=at, who=who, now=now)
        yield partial(erasure.blank_events, at=at)
        yield partial(erasure.blank_deliveries, at=at, who=who)
    # The messages go last, since they lead to the rest.
    yield partial(erasure.blank_messages, at=at, who=who, scrub=partial(_unquoted, who), now=now)


def _blank_session(tx: Transaction, at: Cut, session_id: int, after: int) -> None:
    """Is a step of one batch."""
    erasure.blank_session(tx, at, session_id)


def _without(who: Subject, at: Cut, number: int, turn_id: int | None, body: Body) -> Body:
    """Returns a group's entry without the person.

    An entry keeps its place, so that providers still take the context.
    """
    if isinstance(body, SystemNote):
        return SystemNote(ERASED) if body.person_id in who.people else body
    if isinstance(body, Response) and turn_id in at.turns:
        return replace(body, calls=tuple(replace(call, arguments="{}") for call in body.calls), reasoning={})
    if isinstance(body, Result) and turn_id in at.turns:
        return replace(body, text=ERASED, files=())
    if not isinstance(body, UserEntry):
        return body
    if (number, body.at) in at.said or (body.tag in who.tags if body.tag else body.sender in who.names):
        return UserEntry("Someone", body.at, ERASED)
    # A speaker is written with their tag, or by name alone where no id was stored.
    speaker = "|".join([*(rf"[^\n#]*{tag}" for tag in who.tags), *map(re.escape, who.names)])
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
