"""/stop, which ends the turn and all that waits, and /stop all, which ends the jobs too.

In a group, a guest's /stop reaches only their own messages and jobs.
"""

from turnkeeper.core.channel import Role
from turnkeeper.core.commands import Right
from turnkeeper.core.duties import Duty
from turnkeeper.core.events import EventKind
from turnkeeper.core.record import Response, SystemNote
from turnkeeper.core.rows import Delivery, DeliveryKind, Message, MessageKind, Turn
from turnkeeper.core.speakers import speaker
from turnkeeper.core.states import DeliveryState, Ending, State
from turnkeeper.core.text import capitalised, count
from turnkeeper.engine.commands.declaration import ChatCommand
from turnkeeper.engine.conversation import approvals, turns
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features.jobs import ending, overseeing
from turnkeeper.engine.runtime.node import Lease
from turnkeeper.store.queries import records


def _stop(chat: ConversationTx, message: Message, argument: str) -> str:
    if job := chat.rows.job:  # see `overseeing.ask_to_stop`
        ending.stop(chat, job, "was stopped by the operator")
        return "It was stopped by the operator."
    with_jobs = argument.lower() == "all" or not chat.can_speak_later
    said = _stop_answering(chat, message)
    running = overseeing.running(chat, [message])
    if with_jobs:
        chat.move_all(_waiting_results(chat, message), State.STOPPED)
        said += [f"Stopped {job.label}." for job in running if ending.stop(chat, job)]
    elif running:
        labels = "".join(f"\n{capitalised(job.label)}" for job in running)
        said.append(f"Still running in the background:{labels}\n/stop all ends those too.")
    if said:
        return "\n".join(said)
    if chat.rows.turn:
        return "Only the person who asked for this, or an admin, can stop it."
    if any(_is_earlier_command(other, message) for other in chat.rows.inbox):
        return "There is no answer to stop. A command that you sent is still being carried out."
    return "Nothing of yours is running or waiting." if chat.rows.inbox else "There is nothing to stop."


def _is_earlier_command(message: Message, stop: Message) -> bool:
    return message.kind is MessageKind.COMMAND and message.sender_id == stop.sender_id and message.number < stop.number


def _waiting_results(chat: ConversationTx, stop: Message) -> list[Message]:
    results = (message for message in chat.rows.inbox if message.kind is MessageKind.RESULT and message.untaken)
    return [message for message in results if stop.role is Role.ADMIN or message.sender_id == stop.sender_id]


def _stop_answering(chat: ConversationTx, message: Message) -> list[str]:
    """Stops the turn, what waits for one, and what is still unsent of a reply. Returns a line if it did any."""
    if chat.settings.grants(message.role, Right.WHOLE_CHAT):
        stopped = stop_all(chat, message.number, "")
        dropped = _drop(chat, _unsent_parts(chat))
        approvals.withdraw(chat, "it was stopped", turn_only=False)
        if not stopped and chat.settings.uses_acp(message.role):
            chat.effects.wake(Duty.HALT_ACP_AGENT)
    else:
        stopped = _stop_own(chat, message)
        dropped = _drop(chat, [part for part in _unsent_parts(chat) if _is_for(chat, part, message.sender_id)])
    said = []
    if stopped:
        said.append(f"Stopped {stopped}.")
    if dropped:
        said.append(dropped)
    return [" ".join(said)] if said else []


STOP = ChatCommand("stop", "Stop working, and drop the messages that wait", _stop, urgent=True)


async def halt_acp_agent(lease: Lease) -> None:
    """Ends what the conversation's ACP agent is doing between turns."""
    await (await lease.node.agents.acp()).halt(lease.id)


def stop_all(chat: ConversationTx, before: int, detail: str) -> str | None:
    """Stops the turn and the messages numbered before that one. Returns how many, in words."""
    earlier = _sent_before(chat, before)
    if not earlier and not chat.rows.turn:
        return None
    if chat.rows.turn:
        _stop_turn(chat, chat.rows.turn)
    chat.move_all(chat.rows.unanswered, State.STOPPED, detail)
    for parts in chat.rows.bundles(State.STORED, State.WAITING, State.PARKED):
        if parts[0] in earlier:
            with chat.dealing_with(parts[0]):  # or one faulty message would make every /stop fail
                turns.take(chat, parts, State.STOPPED)
    chat.conversation.parked_until = None
    if said := len({message.bundle for message in earlier}):
        records.append(
            chat.rows,
            SystemNote(f"Stopped by the person: the last {count(said, 'message')}. Do not answer or act on that."),
        )
    return _how_many(earlier)


def _stop_own(chat: ConversationTx, stop: Message) -> str | None:
    """Stops a guest's messages and their turn. Other people's keep their place, or go on in a new turn."""
    own = [message for message in _sent_before(chat, stop.number) if message.sender_id == stop.sender_id]
    turn = chat.rows.turn
    if not turns.may_direct(chat.rows, stop):
        own = [message for message in own if message.untaken]  # someone else's turn is not cut short for the rest
    elif turn:
        _stop_turn(chat, turn)
    recorded = [message for message in own if message.entry is not None]
    chat.move_all(own, State.STOPPED)
    if recorded:
        name = speaker(stop.sender_name, stop.content.tag)
        note = f"{name} stopped their own last {_how_many(recorded)}. Do not answer or act on that."
        records.append(chat.rows, SystemNote(note, person_id=stop.sender_id))
    if chat.rows.turn is None and (
        left := [message for message in chat.rows.unanswered if message.state is not State.PARKED]
    ):
        turns.open_turn(chat, left[0], "since the answer that it had joined was stopped")
    if not chat.rows.bundles(State.PARKED):
        chat.conversation.parked_until = None
    return _how_many(own) if own else None


def _sent_before(chat: ConversationTx, number: int) -> list[Message]:
    """Returns the unanswered messages before that one. A job's result that waits is not among them."""
    texts = (message for message in chat.rows.inbox if message.number < number and message.is_for_agent)
    return [
        message for message in texts if message.is_from_person or message.state not in (State.STORED, State.WAITING)
    ]


def _how_many(messages: list[Message]) -> str:
    return count(len({message.bundle for message in messages}), "message")


def _stop_turn(chat: ConversationTx, turn: Turn) -> None:
    """Ends the turn. As much of its answer as the chat was shown enters the record."""
    for parts in chat.rows.bundles(State.OFFERED):
        chat.move_all(parts, State.WAITING, "its offer was cut short")
    if chat.rows.outbox.is_showing and chat.rows.outbox.preview:
        turns.close_calls(chat, Ending.STOPPED)
        records.append(chat.rows, Response(chat.rows.outbox.preview.chunk.text, model=turn.agent.label))
    turns.close_turn(chat, Ending.STOPPED)


def _unsent_parts(chat: ConversationTx) -> list[Delivery]:
    """Returns the agent's remarks on its way, and the rest of an answer that is arriving. A whole answer still goes."""
    arriving = sent.turn_id if (sent := chat.rows.past.last_answer_sent()) else None
    return [
        delivery
        for delivery in chat.rows.outbox.all()
        if delivery.kind is DeliveryKind.PROGRESS
        or (arriving and (delivery.kind, delivery.turn_id) == (DeliveryKind.ANSWER, arriving))
    ]


def _is_for(chat: ConversationTx, delivery: Delivery, person_id: int | None) -> bool:
    return delivery.turn_id is not None and {one.sender_id for one in chat.rows.past.messages_of(delivery.turn_id)} == {
        person_id
    }


def _drop(chat: ConversationTx, parts: list[Delivery]) -> str | None:
    """Drops the parts, and returns what to say of that. One that is on its way is not tried again if it fails."""
    if not parts:
        return None
    one_has_left = any(delivery.state is DeliveryState.IN_FLIGHT for delivery in parts)
    for delivery in parts:
        chat.rows.outbox.move(delivery, DeliveryState.DROPPED)
        records.mark_unshown(chat.rows, delivery)
    chat.log(EventKind.DROPPED, str(len(parts)), turn_id=parts[0].turn_id)
    said = f"Dropped {count(len(parts), 'unsent part')} of the reply."
    return f"{said} One was on its way, and may have arrived." if one_has_left else said
