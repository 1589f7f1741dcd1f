"""What follows when a reply is given up: its person is told by the nearest route that works.

The routes are the conversation itself, the chat around its thread, and the private chats of those who asked. Each is
tried with a notice, and only a refusal of that notice leads on to the next. After the last, the admins are told.
"""

from enum import Enum, auto

from turnkeeper.core.channel import Chunk
from turnkeeper.core.commands import reply_topic
from turnkeeper.core.rows import Delivery, DeliveryKind, Message, MessageKind, Person
from turnkeeper.core.states import DeliveryState
from turnkeeper.core.text import one_line
from turnkeeper.engine.conversation import access, alerts
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.store.queries import conversations, unsent

REPLIES = (DeliveryKind.ANSWER, DeliveryKind.PROGRESS, DeliveryKind.FILE, DeliveryKind.NOTICE)

_NOTICE = "unsent "  # how the topic of a route's notice begins; the id of the first refused delivery follows
_COPY = "copy of an unsent reply"


class GivenUp(Enum):
    """Why a delivery was given up."""

    REFUSED = auto()
    TOO_LATE = auto()  # it kept failing for longer than it may wait
    IN_DOUBT = auto()  # each try was cut off, and any of them may have arrived


def follow(chat: ConversationTx, delivery: Delivery, cause: str, why: GivenUp) -> None:
    """Acts on a delivery that has been given up."""
    topic, cause = delivery.topic or "", one_line(cause, 200)
    if delivery.kind not in REPLIES or topic.startswith(alerts.TOPIC):
        return
    if topic == _COPY:
        delivery.chunk = Chunk("")  # the original keeps the text, where `forget` finds it
    elif topic.startswith(_NOTICE):
        first = _subject_of(chat, topic)
        origin = chat.other(first.conversation_id)
        if not (why is GivenUp.REFUSED and _try_next_route(chat, origin, first, cause)):
            _tell_admins(origin, cause)
    else:
        _tell_in_place(chat, delivery, _notice_in_place(delivery, cause, why))
        if why is GivenUp.TOO_LATE:  # the notice may well wait as long
            _tell_admins(chat, cause)


def _subject_of(chat: ConversationTx, topic: str) -> Delivery:
    """Returns the first of the deliveries that a notice on that topic is about."""
    return chat.rows.outbox.get(int(topic.removeprefix(_NOTICE)))


def _tell_in_place(chat: ConversationTx, delivery: Delivery, notice: str) -> None:
    """Queues the notice. One that still waits stands for this delivery too, but an answer's must offer /retry."""
    for waiting in chat.rows.outbox.all():
        topic = waiting.topic or ""
        if waiting.state is DeliveryState.PENDING and topic.startswith(_NOTICE):
            first = _subject_of(chat, topic)
            if first.conversation_id != chat.id:  # it has come here by a detour
                continue
            if delivery.kind is DeliveryKind.ANSWER and first.kind is not DeliveryKind.ANSWER:
                chat.rows.outbox.move(waiting, DeliveryState.DROPPED)
                chat.say(notice, topic)
            return
    chat.say(notice, f"{_NOTICE}{delivery.id}")


def _notice_in_place(delivery: Delivery, cause: str, why: GivenUp) -> str:
    fate = "may not have arrived" if why is GivenUp.IN_DOUBT else "could not be sent"
    if delivery.kind is DeliveryKind.FILE and delivery.chunk.file:
        return f"The file {delivery.chunk.file} {fate}: {cause}"
    retry = " /retry sends it again." if delivery.kind is DeliveryKind.ANSWER else ""
    return f"A reply of mine {fate} ({cause}).{retry}"


def _try_next_route(chat: ConversationTx, origin: ConversationTx, first: Delivery, cause: str) -> bool:
    """Queues the refused replies on the route after this chat. Returns False if there is none."""
    topic, address = f"{_NOTICE}{first.id}", origin.conversation.address
    replies = [
        delivery
        for delivery in unsent.given_up_before_notice(chat.tx, first, topic)
        if delivery.kind in REPLIES and _may_be_copied(delivery)
    ]
    if chat is origin and address.thread not in ("", address.chat):
        # Whoever can read a thread can read the chat that holds it.
        around = conversations.outside_thread(origin.tx, origin.conversation)
        _offer(origin.other(around.id), topic, f"I could not reply in a thread here ({cause}).", replies)
        return True
    if origin.conversation.private or chat.conversation.private:
        return False
    by_chat: dict[int, list[Delivery]] = {}
    for delivery in replies:
        for person_id in _askers(origin, delivery):
            if private := unsent.private_chat(chat.tx, address, person_id):
                by_chat.setdefault(private.id, []).append(delivery)
    for conversation_id, theirs in by_chat.items():
        _offer(origin.other(conversation_id), topic, f"I could not reply to you in a group ({cause}).", theirs)
    return bool(replies) and all(any(delivery in theirs for theirs in by_chat.values()) for delivery in replies)


def _may_be_copied(delivery: Delivery) -> bool:
    """Returns whether it may go to another chat.

    A request's buttons work only where it was put, and an alert is for admins alone.
    """
    return not (delivery.chunk.buttons or (delivery.topic or "").startswith((alerts.TOPIC, _NOTICE)))


def _askers(origin: ConversationTx, delivery: Delivery) -> set[int]:
    """Returns the people whose messages it answers, if they are still let in."""
    senders: set[int] = set()
    if delivery.kind is not DeliveryKind.NOTICE:
        messages = origin.rows.past.answered_by(delivery)
        senders = {one.sender_id for one in messages if one.sender_id and _may_see(one)}
    elif (person_id := (delivery.topic or "").rpartition(" ")[2]).isdecimal():
        # Of the notices, only the reply to a command names its person. The rest may be for anyone in the group.
        senders = {int(person_id)} if delivery.topic == reply_topic(int(person_id)) else set()
    return {
        one
        for one in senders
        if access.role_now(origin.tx, origin.options, origin.tx.get(Person, one), origin.settings.of_chat)
    }


def _may_see(message: Message) -> bool:
    """Returns whether the sender may get the answer in private.

    The maker of a schedule may have left the group long ago, so they are sent only a reminder in their own words.
    """
    return message.kind is not MessageKind.POST or message.job_id is None


def _offer(chat: ConversationTx, topic: str, notice: str, replies: list[Delivery]) -> None:
    chat.say(f"{notice} This is what I wrote:" if replies else notice, topic)
    for delivery in replies:
        chat.queue(DeliveryKind.NOTICE, delivery.chunk, _COPY)


def _tell_admins(origin: ConversationTx, cause: str) -> None:
    conversation = origin.conversation
    if conversation.private and conversation.person_id is None:  # a stranger, who was owed nothing
        return
    text = (
        f"A reply in conversation {origin.id} on {conversation.channel} could not be sent, "
        f"and its person has not been told ({cause}). See `turnkeeper why {origin.id}`."
    )
    alerts.tell_about(origin, f"unsent {origin.id}", text, scene=alerts.Scene.UNREACHABLE)
