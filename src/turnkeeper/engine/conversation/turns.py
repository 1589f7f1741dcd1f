"""How a turn opens, takes messages, and ends."""

from dataclasses import replace

from turnkeeper.core import limits
from turnkeeper.core.acp import PREFIX
from turnkeeper.core.channel import Role, SupportsReceipts
from turnkeeper.core.compose import compose
from turnkeeper.core.record import Outcome, Result
from turnkeeper.core.retry import Park, Retry, after_missed_reset
from turnkeeper.core.rows import Message, MessageKind, Schedule, Turn
from turnkeeper.core.states import Ending, Mode, Phase, State
from turnkeeper.core.text import moment, one_line
from turnkeeper.engine.conversation import alerts, approvals, provenance, trace
from turnkeeper.engine.conversation.transaction import ConversationTx

StepId = tuple[int, int]  # the turn, and the step within it

_AT_REST = (Phase.BETWEEN, Phase.BACKING_OFF, Phase.APPROVAL)
_NO_RESULT = {
    Outcome.SKIPPED: "Skipped: this call did not run, because {}.",
    Outcome.CANCELLED: "Cancelled while it ran, because {}. It may have had some effect.",
    Outcome.UNKNOWN: "The outcome is unknown: this call started, but {}. Check what it did before you repeat it.",
}


def under_way(chat: ConversationTx) -> StepId | None:
    turn = chat.turn
    return (turn.id, turn.step) if turn and turn.phase not in _AT_REST else None


def is_command(chat: ConversationTx) -> bool:
    """Whether the turn is for a hosted agent's own command, which works only as the whole prompt."""
    if not (chat.turn and chat.turn.model.startswith(PREFIX) and len(chat.unanswered) == 1):
        return False
    return chat.unanswered[0].mode is Mode.QUEUE and chat.unanswered[0].content.text.startswith("/")


def mode_of(chat: ConversationTx, message: Message) -> Mode:
    """Towards the open turn."""
    if message.mode is None or chat.firing or not may_direct(chat, message):
        return Mode.QUEUE
    return Mode.QUEUE if message.mode is Mode.STEER and is_command(chat) else message.mode


def may_direct(chat: ConversationTx, message: Message) -> bool:
    """Whether its sender may steer or stop the open turn."""
    return chat.turn is None or message.role is Role.ADMIN or message.sender_id == chat.turn.initiator_id


def open_turn(chat: ConversationTx, initiator: Message, detail: str = "") -> Turn:
    """It takes over whatever the record still holds unanswered."""
    hosted = all(chat.hosted_for(message.role) for message in (initiator, *chat.unanswered))
    turn = Turn(
        conversation_id=chat.id,
        session_id=chat.session.id,
        initiator_id=initiator.sender_id,
        model=PREFIX + chat.agent if hosted else chat.model,
        opened_at=chat.now,
    )
    chat.turn = chat.tx.add(turn)
    for message in chat.unanswered:
        message.turn_id = turn.id
        chat.move(message, State.TAKEN, detail)
    return turn


def take(chat: ConversationTx, parts: list[Message], state: State, detail: str = "") -> None:
    """The moment at which a message enters the record."""
    said = compose(parts)
    entry = chat.append(said)
    chat.session.title = chat.session.title or one_line(parts[0].content.text or said.text, 50)
    provenance.note_arrival(chat, parts)
    for part in parts:
        part.turn_id, part.entry = chat.turn_id, entry
        chat.move(part, state, detail)


def unpark(chat: ConversationTx) -> None:
    """Parked messages that no turn had taken go back to waiting. The next turn to open takes the others."""
    chat.conversation.parked_until = None
    chat.move_all((m for m in chat.inbox if m.state is State.PARKED and m.entry is None), State.WAITING)


def take_up(chat: ConversationTx, detail: str) -> None:
    if chat.turn:  # a firing's; they are taken up after it
        return
    unpark(chat)
    if chat.unanswered:
        open_turn(chat, chat.unanswered[0], detail)


def skip_calls(chat: ConversationTx, because: str) -> None:
    assert chat.turn
    if chat.turn.approval_id:
        approvals.withdraw(chat, because, turn_only=True)
        chat.turn.approval_id = None
    _close(chat, chat.turn.unbegun, Outcome.SKIPPED, because)
    chat.turn.unbegun = ()


def abandon_calls(chat: ConversationTx, outcome: Outcome, because: str) -> None:
    assert chat.turn
    _close(chat, chat.turn.begun, outcome, because)
    chat.turn.begun = ()
    skip_calls(chat, because)


def _close(chat: ConversationTx, call_ids: tuple[str, ...], outcome: Outcome, because: str) -> None:
    for call_id in call_ids:
        chat.append(Result(call_id, outcome, _NO_RESULT[outcome].format(because), error=True))
    if call_ids:
        chat.log_turn(f"tool_{outcome}", because)


def end_step(chat: ConversationTx) -> None:
    """From here on, the work that was under way can commit nothing."""
    assert chat.turn
    _let_go(chat, "its turn moved on")
    chat.turn.phase = Phase.BETWEEN


def restart(chat: ConversationTx, turn: Turn) -> None:
    turn.restarts += 1
    chat.log_turn("restarted", f"{turn.restarts} of {limits.RESTARTS}")
    if not chat.showing:
        chat.conversation.preview_id = None
    end_step(chat)


def _let_go(chat: ConversationTx, because: str) -> None:
    """Of what a hosted agent's prompt had open."""
    if chat.turn and chat.turn.phase is Phase.PROMPTING:
        doubt_offers(chat)
        approvals.withdraw(chat, because, turn_only=True)


def doubt_offers(chat: ConversationTx) -> None:
    """The agent may or may not have taken it, so it is not sent again unasked."""
    for parts in chat.bundles(State.OFFERED):
        chat.move_all(parts, State.PARKED, "it is unknown whether the agent got it")
        chat.say(
            f'I cannot tell whether the agent got "{one_line(parts[0].content.text, 60)}". It is kept: once this turn '
            "is over, /retry or your next message sends it again, and /stop drops it."
        )


def close_calls(chat: ConversationTx, ending: Ending) -> None:
    """Gives a result to each call that the turn's end leaves open, and withdraws what it has asked."""
    _let_go(chat, f"the turn was {ending}")
    abandon_calls(chat, Outcome.CANCELLED, f"the turn was {ending}")


def close_turn(chat: ConversationTx, ending: Ending) -> None:
    """Ends the turn, and tells the chat what its tools did."""
    assert chat.turn
    close_calls(chat, ending)
    trace.tell(chat, chat.turn, ending)
    end_turn(chat, ending)


def end_turn(chat: ConversationTx, ending: Ending) -> None:
    """Ends a turn whose calls are closed."""
    assert chat.turn
    chat.log_turn("ended", ending)
    chat.measure("turns", ending)
    chat.turn.ending, chat.turn.ended_at = ending, chat.now
    retry = chat.conversation.retry
    # A firing runs while messages stay parked, and must not start their waits and notices anew.
    kept = Retry(missed_resets=retry.missed_resets, promised=retry.promised) if chat.firing else Retry()
    chat.turn = None
    if ending is not Ending.INTERRUPTED:  # whose successor goes on with the same schedule, and the same preview
        chat.conversation.retry = kept
        chat.conversation.preview_id = None


def suspend(chat: ConversationTx, *, crashed: bool) -> None:
    """The step under way has lost its process. The turn goes on from its last checkpoint."""
    turn = chat.turn
    if turn is None or not under_way(chat):
        return
    chat.log_turn("resumed" if crashed else "paused")
    if turn.begun:
        abandon_calls(chat, Outcome.UNKNOWN, "the gateway was restarted")
    end_step(chat)
    turn.resumes += crashed
    if turn.resumes > limits.RESUMES:
        park(chat, Park(f"The gateway went down {turn.resumes} times in a row while it worked on this."))


def park(chat: ConversationTx, reason: Park) -> None:
    if chat.firing:
        _fail_firing(chat, chat.tx.get(Schedule, chat.firing), reason.cause)
        return
    if reason.refusal:
        view = chat.session.view
        chat.session.view = replace(view, refused=chat.context().this_turn)
    parked = chat.unanswered
    for message in chat.inbox if reason.shared else ():
        if message.kind is MessageKind.COMMAND:
            break  # what follows a /new belongs to another session
        if message.state is State.WAITING and not message.schedule_id:
            parked.append(message)
    chat.move_all(parked, State.PARKED, reason.cause)
    before, last = chat.conversation.retry, max(message.number for message in parked)
    retry, until = reason.retry, reason.until
    if until and last <= before.promised:
        retry = replace(retry, missed_resets=before.missed_resets + 1, promised=last)
        if until > chat.now + limits.QUOTA_WAIT_CAP_S:  # so long a wait is news
            _tell_of_park(chat, reason, parked[0].content.zone)
        until = after_missed_reset(until, retry.missed_resets, chat.now)
    else:
        retry = replace(retry, promised=last) if until else retry
        _tell_of_park(chat, reason, parked[0].content.zone)
    close_turn(chat, Ending.PARKED)
    chat.conversation.retry, chat.conversation.parked_until = retry, until


def _tell_of_park(chat: ConversationTx, reason: Park, zone: str) -> None:
    if reason.until:
        next_step = f"I will go on at {moment(reason.until, zone)}, unless you send /stop."
        next_step += " If that is still too early, I will keep trying, less and less often."
    else:
        next_step = "Send /retry or another message to try again, or /stop to drop it."
    notice = f"I could not answer. {reason.cause}\nWhat you sent is kept. {next_step}"
    if chat.conversation.retry.by_hand or not isinstance(chat.channel, SupportsReceipts):
        chat.say(notice)
    else:
        chat.say_sparingly(reason.cause.partition(" (")[0], notice)  # the provider's own words vary


def _fail_firing(chat: ConversationTx, schedule: Schedule, cause: str) -> None:
    """It is not kept, since the next will come. A schedule that has no next is paused, so that it can be resumed."""
    schedule.failures += 1
    once = not (schedule.when.cron or schedule.when.every_s)
    paused = ""
    if once or (schedule.failures >= limits.SCHEDULE_FAILURES and not schedule.ended_at):
        schedule.paused, schedule.ended_at = True, None
        paused = f"\nIt is paused. /schedules resume {schedule.id} starts it again."
        alerts.tell(
            chat.host,
            chat.tx,
            chat,
            f"schedule {schedule.id}",
            f"Schedule {schedule.id} is paused, since it failed. {cause}",
        )
    chat.say(f"Schedule {schedule.id} ({one_line(schedule.text, 60)}) failed. {cause}{paused}")
    chat.move_all(chat.unanswered, State.REFUSED, cause)
    close_turn(chat, Ending.PARKED)
