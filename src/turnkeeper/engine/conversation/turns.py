"""Opens a turn, takes messages into it, and ends it."""

from dataclasses import replace
from typing import NamedTuple

from turnkeeper.core import limits
from turnkeeper.core.agent import guest_key
from turnkeeper.core.channel import WEB, Chunk, Role
from turnkeeper.core.channel_abilities import SupportsReceipts
from turnkeeper.core.compose import compose
from turnkeeper.core.events import EventKind
from turnkeeper.core.record import Audience, Outcome, Result, SystemNote
from turnkeeper.core.retry import Park, Retry, after_missed_reset
from turnkeeper.core.rows import DeliveryKind, Message, MessageKind, Turn
from turnkeeper.core.states import AT_REST, Ending, Mode, Phase, State
from turnkeeper.core.text import capitalised, moment, one_line
from turnkeeper.core.turn_agent import Acp
from turnkeeper.engine.conversation import approvals, contexts, downtime, provenance, titles, trace
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.store.queries import people, records
from turnkeeper.store.queries.conversations import ConversationRows


class StepId(NamedTuple):
    turn: int
    number: int  # within the turn


_CALL_EVENTS = {
    Outcome.SKIPPED: EventKind.TOOL_SKIPPED,
    Outcome.CANCELLED: EventKind.TOOL_CANCELLED,
    Outcome.UNKNOWN: EventKind.TOOL_UNKNOWN,
}
_NO_RESULT = {
    Outcome.SKIPPED: "Skipped: this call did not run, because {}.",
    Outcome.CANCELLED: "Cancelled while it ran, because {}. It may have had some effect.",
    Outcome.UNKNOWN: "The outcome is unknown: this call started, but {}. Check what it did before you repeat it.",
}


def under_way(rows: ConversationRows) -> StepId | None:
    """Returns the step that the rows say is running, if any is."""
    turn = rows.turn
    return StepId(turn.id, turn.step) if turn and turn.phase not in AT_REST else None


def is_acp_command(rows: ConversationRows) -> bool:
    """Returns whether the turn is for an ACP agent's own command, which works only as the whole prompt."""
    if not (rows.turn and isinstance(rows.turn.agent, Acp) and len(rows.unanswered) == 1):
        return False
    return not rows.job and rows.unanswered[0].mode is Mode.QUEUE and rows.unanswered[0].content.text.startswith("/")


def may_direct(rows: ConversationRows, message: Message) -> bool:
    """Returns whether the message's sender may steer or stop the open turn."""
    return rows.turn is None or message.role is Role.ADMIN or message.sender_id == rows.turn.initiator_id


def open_turn(chat: ConversationTx, initiator: Message, detail: str = "") -> Turn:
    """Opens a turn, which takes over whatever the record still holds unanswered."""
    roles = [message.role for message in (initiator, *chat.rows.unanswered)]
    turn = Turn(
        conversation_id=chat.id,
        session_id=chat.rows.session.id,
        initiator_id=initiator.sender_id,
        agent=chat.settings.agent_for(*roles),
        opened_at=chat.now,
    )
    chat.rows.turn = chat.tx.add(turn)
    for message in chat.rows.unanswered:
        message.turn_id = turn.id
        chat.move(message, State.TAKEN, detail)
    return turn


def take(chat: ConversationTx, parts: list[Message], state: State, detail: str = "") -> None:
    """Adds a message to the record, and moves it to that state."""
    first, session = parts[0], chat.rows.session
    said = compose(parts) if first.is_from_person else as_note(chat, first)
    entry = records.append(chat.rows, said)
    if first.is_from_person:
        session.title = session.title or one_line(first.content.text or said.text, 50)
        titles.settle(chat.rows, first)
    provenance.note_arrival(chat, parts)
    _remove_preview_above(chat)
    for part in parts:
        part.turn_id, part.entry = chat.rows.turn_id, entry
        chat.move(part, state, detail)


def _remove_preview_above(chat: ConversationTx) -> None:
    """Takes away a web chat's preview when a message joins the turn, so that the answer comes below that message."""
    preview = chat.rows.outbox.preview
    if chat.conversation.channel != WEB or not (chat.rows.turn and preview and chat.rows.outbox.is_showing):
        return
    chat.queue(DeliveryKind.REMOVAL, Chunk("")).replaces_id = preview.id
    chat.conversation.preview_id = None
    if chat.rows.turn.phase is Phase.PROMPTING:  # an ACP agent goes on with the same text, and any other starts over
        chat.conversation.preview_id = chat.queue(DeliveryKind.PREVIEW, preview.chunk).id


def as_note(chat: ConversationTx, result: Message) -> SystemNote:
    """Returns a job's result as the record holds it."""
    return SystemNote(result.content.text, _audience_of(chat, result), result.sender_id)


def _audience_of(chat: ConversationTx, result: Message) -> Audience:
    """Returns whom a job's result is for. In a group, it is as private as a tool's result."""
    conversation = chat.conversation
    guests = set() if result.role is Role.ADMIN else {result.sender_id}
    owner = None if conversation.private else conversation.person_id
    is_owners = owner and result.sender_id in [account.id for account in people.linked_accounts(chat.tx, owner)]
    return Audience(guest_key(guests, chat.id), owner if is_owners else None)


def tell_of_withheld_results(chat: ConversationTx, audience: Audience) -> None:
    """Tells a group of each result that the turn was not shown, because its answer was for someone else too."""
    results = {message.entry: message for message in chat.rows.unanswered if not message.is_from_person}
    if chat.conversation.private or not results:
        return
    # The record says whom a result is for, since the group's memory may have been changed after the result came.
    for entry in contexts.latest(chat.rows, entries=0).entries:
        note, result = entry.body, results.get(entry.number)
        if result and isinstance(note, SystemNote) and note.audience and not audience.may_see(note.audience):
            chat.say(f"{_where_result_is(result)} I left it out of my answer, which was for someone else too.")


def _where_result_is(result: Message) -> str:
    return f"{capitalised(result.sender_name)} has ended, and /jobs {result.job_id} shows its result."


def unpark(chat: ConversationTx) -> None:
    """Puts the parked messages that no turn had taken back to wait. The next turn to open takes the others."""
    chat.conversation.parked_until = None
    chat.move_all((m for m in chat.rows.inbox if m.state is State.PARKED and m.entry is None), State.WAITING)


def take_up(chat: ConversationTx, detail: str) -> None:
    """Tries the parked messages again."""
    unpark(chat)
    if chat.rows.unanswered:
        open_turn(chat, chat.rows.unanswered[0], detail)


def skip_calls(chat: ConversationTx, because: str) -> None:
    """Gives each call that has not begun a result that says so, and withdraws its request."""
    assert chat.rows.turn
    if chat.rows.turn.approval_id:
        approvals.withdraw(chat, because, turn_only=True)
        chat.rows.turn.approval_id = None
    _close(chat, chat.rows.turn.unbegun, Outcome.SKIPPED, because)
    chat.rows.turn.unbegun = ()


def abandon_calls(chat: ConversationTx, outcome: Outcome, because: str) -> None:
    """Gives each running call that outcome, and skips the rest."""
    assert chat.rows.turn
    _close(chat, chat.rows.turn.begun, outcome, because)
    chat.rows.turn.begun = ()
    skip_calls(chat, because)


def _close(chat: ConversationTx, call_ids: tuple[str, ...], outcome: Outcome, because: str) -> None:
    for call_id in call_ids:
        records.append(chat.rows, Result(call_id, outcome, _NO_RESULT[outcome].format(because), error=True))
    if call_ids:
        chat.log_turn(_CALL_EVENTS[outcome], because)


def end_step(chat: ConversationTx) -> None:
    """Ends the step that is under way, which can commit nothing from now on."""
    assert chat.rows.turn
    _let_go(chat, "the agent moved on")
    chat.rows.enter_phase(Phase.BETWEEN)


def restart(chat: ConversationTx, turn: Turn) -> None:
    """Drops the request that is under way, so that it is made again with a follow-up."""
    turn.restarts += 1
    chat.log_turn(EventKind.RESTARTED, f"{turn.restarts} of {limits.RESTARTS}")
    if not chat.rows.outbox.is_showing:
        chat.conversation.preview_id = None
    end_step(chat)


def _let_go(chat: ConversationTx, because: str) -> None:
    """Closes the steers and the requests that an ACP agent's prompt had open."""
    if chat.rows.turn and chat.rows.turn.phase is Phase.PROMPTING:
        doubt_offers(chat)
        approvals.withdraw(chat, because, turn_only=True)


def doubt_offers(chat: ConversationTx) -> None:
    """Parks each steer that is on offer. The agent may or may not have taken it, so it is not sent again unasked."""
    for parts in chat.rows.bundles(State.OFFERED):
        chat.move_all(parts, State.PARKED, "it is unknown whether the agent got it")
        chat.say(
            f'I cannot tell whether the agent got "{one_line(parts[0].content.text, 60)}". It is kept: once this '
            "answer is done, /retry or your next message sends it again, and /stop drops it."
        )


def close_calls(chat: ConversationTx, ending: Ending) -> None:
    """Gives a result to each call that the turn's end leaves open, and withdraws what it has asked."""
    because = f"the work was {ending}" if ending in (Ending.STOPPED, Ending.INTERRUPTED) else "the work had ended"
    _let_go(chat, because)
    abandon_calls(chat, Outcome.CANCELLED, because)


def close_turn(chat: ConversationTx, ending: Ending) -> None:
    """Ends the turn, and tells the chat what its tools did."""
    assert chat.rows.turn
    close_calls(chat, ending)
    trace.tell(chat, chat.rows.turn, ending)
    end_turn(chat, ending)


def end_turn(chat: ConversationTx, ending: Ending) -> None:
    """Ends a turn whose calls are closed."""
    assert chat.rows.turn
    chat.log_turn(EventKind.ENDED, ending)
    chat.effects.measure("turns", ending)
    chat.rows.turn.ending, chat.rows.turn.ended_at = ending, chat.now
    chat.rows.turn = None
    if ending is not Ending.INTERRUPTED:  # after which the next turn goes on with the same waits and preview
        chat.conversation.retry = Retry()
        chat.conversation.preview_id = None


def suspend(chat: ConversationTx, *, crashed: bool) -> None:
    """Ends a step that has lost its process, so that the turn can go on from its last checkpoint."""
    turn = chat.rows.turn
    if turn is None or not under_way(chat.rows):
        return
    if crashed:
        chat.log_turn(EventKind.RESUMED, downtime.described(chat.rows))
    else:
        chat.log_turn(EventKind.PAUSED)
    if turn.begun:
        abandon_calls(chat, Outcome.UNKNOWN, "the gateway was restarted")
    end_step(chat)
    if crashed:
        turn.resumes += 1
    if turn.resumes > limits.RESUMES:
        park(chat, Park(f"The gateway went down {turn.resumes} times in a row while it worked on this."))


def park(chat: ConversationTx, reason: Park) -> None:
    """Ends the turn without an answer, keeps its messages for another try, and tells the chat why."""
    if reason.refusal:
        view = chat.rows.session.view
        chat.rows.session.view = replace(view, refused=contexts.of_turn(chat.rows).this_turn)
    parked = chat.rows.unanswered
    for message in chat.rows.inbox if reason.shared else ():
        if message.kind is MessageKind.COMMAND:
            break  # what follows a /new belongs to another session
        if message.state is State.WAITING:
            parked.append(message)
    chat.move_all(parked, State.PARKED, reason.cause)
    before, last = chat.conversation.retry, max(message.number for message in parked)
    retry, until = reason.retry, reason.until
    if until and last <= before.promised:
        retry = replace(retry, missed_resets=before.missed_resets + 1, promised=last)
        if until > chat.now + limits.QUOTA_WAIT_CAP_S:  # so long a wait is news
            _tell_of_park(chat, reason, parked)
        until = after_missed_reset(until, retry.missed_resets, chat.now)
    else:
        retry = replace(retry, promised=last) if until else retry
        _tell_of_park(chat, reason, parked)
    close_turn(chat, Ending.PARKED)
    chat.conversation.retry, chat.conversation.parked_until = retry, until


def _tell_of_park(chat: ConversationTx, reason: Park, parked: list[Message]) -> None:
    zone = parked[0].content.zone
    if job := chat.rows.job:
        if reason.until:  # or else the job has failed, and its result says so
            chat.say(f"{reason.cause}\nIt will go on at {moment(reason.until, zone)}. /jobs stop {job.id} gives up.")
        return
    if reason.until:
        next_step = f"I will go on at {moment(reason.until, zone)}, unless you send /stop."
        next_step += " If that is still too early, I will keep trying, less and less often."
    else:
        next_step = "Send /retry or another message to try again, or /stop to drop it."
    notice = f"I could not answer. {reason.cause}\nWhat you sent is kept. {next_step}"
    results = [message for message in parked if not message.is_from_person]
    if results == parked:
        ended = " ".join(map(_where_result_is, parked))
        chat.say(f"{ended} I could not read {'them' if parked[1:] else 'it'}. {reason.cause}\n{next_step}")
        return
    for result in results:  # the message that they share a turn with may never be accepted
        chat.say_sparingly(f"result {result.job_id}", _where_result_is(result), times=1, seconds=3600)
    if chat.conversation.retry.by_hand or not isinstance(chat.channel, SupportsReceipts):
        chat.say(notice)
    else:
        chat.say_sparingly(reason.cause.partition(" (")[0], notice)  # the provider's own words vary
