"""Stores an agent's question, puts it to a person with a button for each option, and closes it once."""

from dataclasses import replace

from turnkeeper.core.approval import CHOICE, Option, Question, Verdict, bare_answer
from turnkeeper.core.channel import Button, Chunk, Role
from turnkeeper.core.duties import Duty
from turnkeeper.core.events import EventKind
from turnkeeper.core.rows import Approval, Delivery, DeliveryKind, Message, MessageKind, Turn
from turnkeeper.core.states import State
from turnkeeper.core.text import clip, one_line
from turnkeeper.engine.conversation import alerts, codes
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.store.queries import conversations, jobs

INLINE_CHARS = 1500  # a longer command, diff or plan is attached whole
OPTION_CHARS = 60
EXPIRED = "expired, and so denied"


def ask(chat: ConversationTx, question: Question, guest: str = "") -> Approval | None:
    """Puts the question to whoever may answer it. If nobody who may can be reached, says so and returns None.

    An admin answers a guest's requests, in the private chat where one last wrote. `guest` names the guest whose agent
    asks after its turn has ended.
    """
    chat.log_turn(EventKind.APPROVAL, question.title)
    guests = (message.sender_name or "a guest" for message in chat.rows.unanswered if message.role is not Role.ADMIN)
    guest = "" if question.personal else next(guests, guest)
    home = chat.home
    if not guest:
        return put(home, question, chat, "")
    admins = (one for one in alerts.admins_chats(chat.host, chat.tx) if one.channel == chat.channel.name)
    if private := next(admins, None):
        chat.say("The agent needs an admin's approval, and one has been asked.")
        return put(chat.other(conversations.outside_thread(chat.tx, private).id), question, chat, guest)
    if not home.conversation.private and home.rows.past.last_from_admin():  # who may be reading there
        return put(home, question, chat, guest)
    chat.say("The agent needs an admin's approval, but no admin has written to this bot in private.")
    chat.log_turn(EventKind.APPROVAL_CLOSED, "denied, since no admin could be asked")
    return None


def masked(chat: ConversationTx, question: Question) -> Question:
    mask = chat.options.mask
    options = tuple(replace(option, name=mask(option.name)) for option in question.options)
    return Question(mask(question.title), mask(question.detail), options, personal=question.personal)


def put(chat: ConversationTx, question: Question, origin: ConversationTx, guest: str) -> Approval:
    """Stores the request and queues it in this chat, which for a guest's turn is an admin's."""
    approval = Approval(
        conversation_id=chat.id,
        origin_id=origin.id,
        turn_id=origin.rows.turn_id,
        owner=origin.conversation.owner,
        question=masked(chat, question),
        expires_at=chat.now + chat.options.approval_s,
    )
    chat.tx.add(approval)
    job = origin.rows.job
    whose = f" for {one_line(guest, 64)}" if guest else ""
    chunk = _chunk(approval, f"{whose} from {chat.options.mask(job.label)}" if job else whose)
    queue = chat.queue if chat is origin else chat.queue_outside_turn
    if len(detail := approval.question.detail) > INLINE_CHARS:
        queue(DeliveryKind.NOTICE, Chunk(detail, file=_file_name(approval)))
    code = f" {codes.new(chat)}" if codes.are_needed(chat) else ""
    buttons = tuple(
        Button(
            one_line(option.name, OPTION_CHARS),
            f"/approve {approval.id} {number}{code if _allows(option) else ''}",
            option.kind,
        )
        for number, option in enumerate(question.options, 1)
    )
    delivery = queue(DeliveryKind.NOTICE, replace(chunk, buttons=buttons))
    approval.delivery_id, delivery.job_id = delivery.id, job.id if job else None
    return approval


def _chunk(approval: Approval, on_behalf: str) -> Chunk:
    title, detail = one_line(approval.question.title, 300), approval.question.detail
    shown = detail if len(detail) <= INLINE_CHARS else f"{clip(detail, 300)}\n(All of it is in the file above.)"
    return Chunk(f"Request {approval.id}{on_behalf}: {title}\n\n{shown}".strip())


def pending(chat: ConversationTx) -> list[Approval]:
    """Closes the requests here that have expired or whose agent has died, and returns the rest."""
    for approval in chat.rows.open_approvals():
        if approval.owner and not chat.host.is_alive(chat.tx, approval.owner):
            close(chat, approval, Verdict.WITHDRAWN, "withdrawn: the gateway was restarted")
        elif approval.expires_at <= chat.now:
            close(chat, approval, Verdict.EXPIRED, EXPIRED)
    return chat.rows.open_approvals()


def close(chat: ConversationTx, approval: Approval, verdict: Verdict, words: str, option: Option | None = None) -> None:
    """Closes the request once, wakes whoever waits for it, and updates its post with those words."""
    if approval.verdict:
        return
    approval.verdict, approval.closed_at = verdict, chat.now
    approval.answer = option.id if option else None
    chat.effects.closed_approvals.append(approval.id)
    origin = chat.other(approval.origin_id)
    origin.log(EventKind.APPROVAL_CLOSED, words, turn_id=approval.turn_id)
    if approval.owner is None:  # the built-in agent waits in the rows
        origin.effects.wake(Duty.DRIVE)
    chat.rows.outbox.close_request(chat.rows.outbox.get(approval.delivery_id), words, chat.rows.turn_id)
    chat.effects.wake(Duty.SEND)


def withdraw(chat: ConversationTx, because: str, *, turn_only: bool) -> None:
    """Closes the requests that this conversation's agent has made, wherever they were put."""
    for approval in chat.rows.approvals_asked():
        if not turn_only or approval.turn_id == chat.rows.turn_id:
            close(chat.other(approval.conversation_id), approval, Verdict.WITHDRAWN, f"withdrawn: {because}")


def deny_after_input(chat: ConversationTx) -> int:
    """Denies this conversation's agent's requests, since no more messages will come. Returns how many there were."""
    asked = chat.rows.approvals_asked()
    for approval in asked:
        asked_in = chat.other(approval.conversation_id)
        close(asked_in, approval, Verdict.EXPIRED, "denied, since the input has ended")
        title = one_line(approval.question.title, 100)
        asked_in.say(f"Request {approval.id} ({title}) is denied, since the input has ended and nobody can answer it.")
    return len(asked)


def undeliverable(chat: ConversationTx, delivery: Delivery, cause: str) -> None:
    """Denies the request that this delivery was to show, since nobody can approve what they cannot read."""
    for approval in chat.rows.open_approvals():
        if approval.delivery_id == delivery.id or delivery.chunk.file == _file_name(approval):
            close(chat, approval, Verdict.WITHDRAWN, "withdrawn: it could not be shown")
            chat.say(f"Request {approval.id} could not be shown ({cause}), so it was denied.")


def _file_name(approval: Approval) -> str:
    return f"request-{approval.id}.txt"


def answer(chat: ConversationTx, message: Message, argument: str, *, allow: bool) -> str:
    """Answers a request, given `[REQUEST [OPTION]]`. Returns what to say if that settled nothing."""
    if message.role is not Role.ADMIN and not any(_may_answer(chat, message, one) for one in pending(chat)):
        if any(approval.question.personal for approval in chat.rows.open_approvals()):
            return "Only an admin, or the person I am working for, can answer a request."
        return "Only an admin can answer a request."
    number, _, choice = argument.partition(" ")
    if codes.are_needed(chat):
        choice = choice.strip().partition(" ")[0]
    named = [one for one in pending(chat) if str(one.id) == number and _may_answer(chat, message, one)]
    waiting = named if number else _seen(chat, message)
    if not waiting:
        return "That request is no longer open." if number else "No request is waiting."
    if len(waiting) > 1:
        return f"Several requests are waiting. Name one, as in /{'approve' if allow else 'deny'} {waiting[0].id}."
    question = waiting[0].question
    numbered = {str(index): option for index, option in enumerate(question.options, 1)}
    option = numbered.get(choice.strip()) if choice and allow else question.once(allow=allow)
    if allow and codes.are_needed(chat) and not _has_code(chat, waiting[0], option, argument):
        return (
            f"Request {waiting[0].id} still waits. Allowing it takes its code, since a sender's address can be forged. "
            "Copy the whole /approve line of your choice from the request, and make it the first line of your reply."
        )
    if allow and option is None:
        return "Choose one:\n" + "\n".join(f"/approve {waiting[0].id} {n} - {o.name}" for n, o in numbered.items())
    waiting[0].answered_by = message.sender_id
    words = f"{one_line(option.name, OPTION_CHARS) if option else 'Denied'} ({one_line(message.sender_name, 64)})"
    close(chat, waiting[0], Verdict.ANSWERED, words, option)
    return ""


def _allows(option: Option) -> bool:
    return option.kind != CHOICE and not option.kind.startswith("reject")


def _has_code(chat: ConversationTx, approval: Approval, option: Option | None, argument: str) -> bool:
    """Returns whether the argument holds the code that the request's post gave for that option, if it needs one."""
    if option is None or not _allows(option):
        return option is not None
    buttons = chat.rows.outbox.get(approval.delivery_id).chunk.buttons
    shown = buttons[approval.question.options.index(option)].command if buttons else ""
    return bool(shown) and codes.are_same(" ".join(["/approve", *argument.split()[:3]]), shown)


def _may_answer(chat: ConversationTx, message: Message, approval: Approval) -> bool:
    if message.role is Role.ADMIN:
        return True
    turn = chat.tx.get(Turn, approval.turn_id) if approval.question.personal and approval.turn_id else None
    return turn is not None and turn.ended_at is None and turn.initiator_id == message.sender_id


def take_bare_answer(chat: ConversationTx, message: Message) -> bool:
    """Takes the message for an answer if it is a yes, a no, or the name of an option. Returns whether it did."""
    text = message.content.text
    if message.content.forwarded_from or not message.is_from_person or not 0 < len(text) <= OPTION_CHARS:
        return False
    allow = bare_answer(text)
    if (allow is None and chat.rows.turn is None and not message.reply_to) or not (seen := _seen(chat, message)):
        return False
    chosen = seen[0].question.number_of(text) if len(seen) == 1 else None
    if chosen and seen[0].question.options[chosen - 1].kind == CHOICE:
        allow = None  # a choice that is named "No" is an answer like any other
    elif allow is not None:
        chosen = None
    if allow is None and chosen is None:
        return False
    chat.move(message, State.APPLIED, "as the answer to a request")
    if reply := answer(chat, message, f"{seen[0].id} {chosen}" if chosen else "", allow=allow is not False):
        chat.say(reply)
    return True


def _seen(chat: ConversationTx, by: Message) -> list[Approval]:
    """Returns the open requests that the sender had been shown. An answer without a number can mean no other.

    A job's request can come in the middle of other talk, so a plain yes answers it only as a reply to it, or
    where the turn is waiting for that job.
    """
    origins = {chat.id}
    if by.reply_to or by.kind is MessageKind.COMMAND or not chat.can_speak_later:
        origins.update(job.conversation_id for job in jobs.running_in(chat.tx, chat.id))
    own = (approval for approval in pending(chat) if approval.origin_id in origins and _may_answer(chat, by, approval))
    meant = (approval for approval in own if not by.reply_to or _replies(chat, by, approval))
    return [approval for approval in meant if _follows(by, chat.rows.outbox.get(approval.delivery_id))]


def topic_of(approval: Approval) -> str:
    """Returns the topic of the further posts about a request, such as its explanation."""
    return f"about request {approval.id}"


def _replies(chat: ConversationTx, message: Message, approval: Approval) -> bool:
    """Returns whether the message is a reply to the request, to its attached file, or to a post about it."""
    if not message.reply_to:
        return False
    if message.reply_to == chat.rows.outbox.get(approval.delivery_id).platform_id:
        return True
    post = chat.rows.past.delivery_with_platform_id(message.reply_to)
    if post is None:
        return False
    is_its_file = post.kind is DeliveryKind.NOTICE and post.chunk.file == _file_name(approval)
    return is_its_file or post.topic == topic_of(approval)


def in_view_of(chat: ConversationTx, by: Message) -> Approval | None:
    """Returns the open request for permission that the message could be asking about, if there is one.

    That is the one that it replies to, or else the latest that its sender has been shown and may answer. A job's or a
    guest's request counts only until the chat has gone on to other things.
    """
    latest = None
    for approval in chat.rows.open_approvals():
        asked = chat.rows.outbox.get(approval.delivery_id)
        is_permission = any(option.kind.startswith("allow") for option in approval.question.options)
        if not (is_permission and _may_answer(chat, by, approval) and _follows(by, asked)):
            continue
        if _replies(chat, by, approval):
            return approval
        if approval.origin_id == chat.id or not chat.rows.past.has_turn_since(asked.queued_at):
            latest = approval if latest is None or approval.id > latest.id else latest
    return latest


def _follows(message: Message, asked: Delivery) -> bool:
    """Returns whether the message was sent after the request had been shown."""
    if asked.platform_id is None:
        return False
    if message.platform_id.isdecimal() and asked.platform_id.isdecimal():  # the platform's own order
        return int(message.platform_id) > int(asked.platform_id)
    return message.stored_at >= (asked.done_at or 0)
