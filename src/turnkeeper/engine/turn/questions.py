"""Answers a question about a request for approval, and leaves the request to be decided.

The agent that asked is in the middle of a call, and cannot be spoken to. So a model without tools is shown the request
and the question, in a task beside the turn loop. It answers, or says that the message is about something else.

Meanwhile the question stays in the inbox as stored, and later messages stay behind it. One commit then either queues
the answer and settles the question, or lets the question go on as any other follow-up. So after a crash it is simply
asked again.
"""

import asyncio
import re
from dataclasses import dataclass, replace

from turnkeeper.core import limits
from turnkeeper.core.approval import Inquiry, Verdict
from turnkeeper.core.channel import Content, Role
from turnkeeper.core.failure import Failed
from turnkeeper.core.rows import Approval, DeliveryKind, Message, MessageKind
from turnkeeper.core.states import Mode, State
from turnkeeper.core.text import clip
from turnkeeper.engine.conversation import approvals, rendering
from turnkeeper.engine.conversation.rendering import Rendered
from turnkeeper.engine.conversation.settings import ConversationSettings
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import metering, posts, usage
from turnkeeper.engine.runtime.node import EXPECTED, Lease
from turnkeeper.engine.turn import faults
from turnkeeper.plumbing.pools import WORKING_FOR
from turnkeeper.store.queries import conversations
from turnkeeper.store.queries.conversations import ConversationRows

QUESTION_CHARS = 1000  # a longer message is no question about a request
DETAIL_CHARS = 12_000  # of the request, that the model is shown
EARLIER = 5  # messages of the turn, and earlier questions, that it is shown

# The model decides what a message is about. This only spares it those that are plainly no question.
_MAY_BE_QUESTION = re.compile(
    r"[?？¿؟]|^\W*(what|whats|why|how|which|where|who|is|are|does|will|would|can|could|should|explain|tell me)\b",  # noqa: RUF001
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Task:
    message: int  # its id
    person: int
    session_id: int
    agent: str  # the built-in agent whose models are asked
    models: tuple[str, ...]
    inquiry: Inquiry


def mark(chat: ConversationTx, message: Message) -> None:
    """Marks a new message that may be a question about an open request."""
    content = message.content
    if content.attachments or content.forwarded_from or content.skill or message.held_until or chat.rows.job:
        return
    if len(content.text) > QUESTION_CHARS or not _MAY_BE_QUESTION.search(content.text):
        return
    request = approvals.in_view_of(chat, message)
    if request and (_whose(chat, request) == chat.settings.belongs_to or _models(chat, request)):
        message.content = replace(content, about_request=request.id)


def is_open(message: Message) -> bool:
    """Returns whether the message is a question that has yet to be answered or handed on."""
    return message.state is State.STORED and bool(message.content.about_request)


def hand_on_if_overtaken(chat: ConversationTx, message: Message) -> None:
    """Makes the question an ordinary follow-up if its request has been withdrawn, since the agent can answer then."""
    if is_open(message) and _request(chat, message).verdict is Verdict.WITHDRAWN:
        _hand_on(message)


def due(chat: ConversationTx) -> Task | None:
    """Returns what to ask for the first open question, if there is one."""
    message = next(filter(is_open, chat.rows.inbox), None)
    if message is None or message.sender_id is None:
        return None
    request, mask = _request(chat, message), chat.options.mask.content
    # Only what was said in this chat is shown, and never a tool's result.
    in_turn = chat.rows.unanswered if request.origin_id == chat.id else ()
    unrecorded = chat.conversation.unrecorded_from
    sent = chat.rows.past.posts_from(unrecorded) if unrecorded else ()
    asked_for = [clip(mask(one.content.text), QUESTION_CHARS) for one in in_turn if one.is_from_person]
    inquiry = Inquiry(
        request=f"{request.question.title}\n{_shown(request.question.detail)}",
        asked_for=tuple(asked_for[-EARLIER:]),
        earlier=tuple(one.content.text for one in sent if one.sender_name == _name(request))[-EARLIER:],
        question=mask(message.content.text),
    )
    models = _models(chat, request)
    return Task(message.id, message.sender_id, chat.rows.session.id, chat.settings.belongs_to, models, inquiry)


def _models(chat: ConversationTx, request: Approval) -> tuple[str, ...]:
    """Returns the models that may be asked, in order.

    If the request is another built-in agent's, a model must serve both: it is shown that one's request, and a message
    that may turn out to be meant for this one.
    """
    models = _chain(chat.settings)
    if _whose(chat, request) == chat.settings.belongs_to:
        return models
    theirs = _chain(_settings_of_asker(chat, request))
    return tuple(model for model in models if model in theirs)


def _chain(settings: ConversationSettings) -> tuple[str, ...]:
    return () if settings.missing_agent else tuple(filter(None, settings.options.chain(settings.builtin)))


def _whose(chat: ConversationTx, request: Approval) -> str:
    """Returns the name of the built-in agent that the request belongs to."""
    return _settings_of_asker(chat, request).belongs_to


def _settings_of_asker(chat: ConversationTx, request: Approval) -> ConversationSettings:
    origin = conversations.read(chat.tx, request.origin_id)
    return ConversationSettings(chat.host.options, origin, ConversationRows(chat.tx, origin, chat.now))


def _shown(detail: str) -> str:
    cut = "\n[The rest is cut off. Say that you have not seen all of it.]" if len(detail) > DETAIL_CHARS else ""
    return detail[:DETAIL_CHARS] + cut


async def carry_out(lease: Lease, task: Task) -> None:
    WORKING_FOR.set(task.person)
    try:
        try:
            text = await _ask(lease, task)
        except _NoAnswer as cause:
            await lease.transact(_keep_for_agent, task, str(cause))
            return
        words = await rendering.markdown(lease.channel, lease.node.options.mask.content(text))
        await lease.transact(_finish, task, words)
    except EXPECTED:
        raise
    except Exception as error:
        await faults.contain(lease, [task.message], error)


class _NoAnswer(Exception):
    """No model could be asked, or none answered. Its text says why."""


async def _ask(lease: Lease, task: Task) -> str:
    """Returns the first answer that one of the models gives, or "" if the message is about something else."""
    node = lease.node
    if node.options.daily_cost:
        await usage.fill_in_costs(node, [await lease.transact(usage.of_days, task.person)])
    if used := await lease.transact(usage.past_cap, task.person):
        raise _NoAnswer(f"you have {used}")
    cause = "the agent is waiting, and no other model is set up"
    meter = metering.Meter(lease, [task.person], task.session_id)
    try:
        async with asyncio.timeout(limits.QUESTION_S):
            for model in task.models:
                try:
                    await usage.require_price(node, model)
                    return await node.agents.builtin(task.agent).explain(model, task.inquiry, meter)
                except Failed as failed:
                    cause = failed.failure.describe(model)
    except TimeoutError:
        await meter.count_cancelled()
        cause = f"no model answered within {limits.QUESTION_S:.0f} s"
    raise _NoAnswer(cause)


def _finish(chat: ConversationTx, task: Task, words: Rendered) -> None:
    message = _still_open(chat, task)
    if message is None:
        return
    if not words.text:
        _hand_on(message)
        return
    request = _request(chat, message)
    topic = approvals.topic_of(request)
    for chunk in words.chunks:
        chat.queue_outside_turn(DeliveryKind.ANSWER, chunk, topic).message = message.number
    chat.move(message, State.ANSWERED, f"as a question about {_name(request)}")
    if request.verdict is None:
        chat.say(f"That is a model's reading of it. Request {request.id} still waits for your answer.", topic)
    # The agent is told once its turn has ended, since nothing may come between a call and its result.
    said = f"They asked: {task.inquiry.question}\nThey were told: {clip(words.text, 2 * QUESTION_CHARS)}"
    content = Content(said, zone=message.content.zone, outside=True, belongs_to=_whose(chat, request))
    key, role = f"answer to {message.key}", message.role or Role.GUEST
    note = posts.from_gateway(MessageKind.POST, key, _name(request), task.person, role, content, chat.now)
    posts.keep_for_record(chat, chat.rows.store(note))


def _keep_for_agent(chat: ConversationTx, task: Task, cause: str) -> None:
    """Gives the question a turn of its own. As a steer it would withdraw the request that it asks about."""
    message = _still_open(chat, task)
    if message is None:
        return
    request = _request(chat, message)
    _hand_on(message)
    message.mode = Mode.QUEUE
    chat.move(message, State.WAITING, f"for the agent, since {cause}")
    if request.verdict is None and chat.rows.turn:
        chat.say(
            f"I cannot answer that yet: {cause}. It is kept, and the agent gets it after this answer. "
            f"Request {request.id} still waits, and /deny {request.id} refuses it.",
            approvals.topic_of(request),
        )


def _still_open(chat: ConversationTx, task: Task) -> Message | None:
    """Returns the question, unless it has been stopped or withdrawn. One that was edited is asked again."""
    message = next((one for one in chat.rows.inbox if one.id == task.message and is_open(one)), None)
    return message if message and chat.options.mask.content(message.content.text) == task.inquiry.question else None


def _hand_on(message: Message) -> None:
    message.content = replace(message.content, about_request=0)


def _request(chat: ConversationTx, message: Message) -> Approval:
    return chat.tx.get(Approval, message.content.about_request)


def _name(request: Approval) -> str:
    return f"request {request.id}"
