"""The rules for a message that arrives while a turn is open.

They are stated here alone. `intake` carries them out, an ACP step asks them which steer to offer, and the page asks
them what sending a message would do.
"""

from enum import Enum, auto

from turnkeeper.core import limits
from turnkeeper.core.rows import Message, MessageKind, Turn
from turnkeeper.core.states import Mode, Phase, State
from turnkeeper.engine.commands import registry
from turnkeeper.engine.commands.declaration import Ordering
from turnkeeper.engine.conversation import turns
from turnkeeper.engine.turn import questions, slow_commands
from turnkeeper.store.queries.conversations import ConversationRows


class Action(Enum):
    """What becomes of a follow-up."""

    JOIN = auto()  # it enters the turn now
    RESTART = auto()  # the request is dropped, and made again with it
    SKIP_CALLS = auto()  # the running tool finishes, the other calls are skipped, and then it joins
    OFFER = auto()  # the ACP agent is asked to take it
    INTERRUPT = auto()  # the turn is cancelled, and a new one takes over its messages
    WAIT = auto()  # it is decided again when the step has ended
    QUEUE = auto()  # it gets a turn of its own, after this one


# Any other pair waits.
ACTIONS: dict[tuple[Mode, Phase], Action] = {
    (Mode.STEER, Phase.BETWEEN): Action.JOIN,
    (Mode.STEER, Phase.ASKING): Action.RESTART,
    (Mode.STEER, Phase.TOOL): Action.SKIP_CALLS,
    (Mode.STEER, Phase.APPROVAL): Action.SKIP_CALLS,
    (Mode.STEER, Phase.AWAITING): Action.SKIP_CALLS,
    (Mode.STEER, Phase.PROMPTING): Action.OFFER,
    (Mode.INTERRUPT, Phase.BETWEEN): Action.INTERRUPT,
    (Mode.INTERRUPT, Phase.ASKING): Action.INTERRUPT,
    (Mode.INTERRUPT, Phase.SHOWING): Action.INTERRUPT,
    (Mode.INTERRUPT, Phase.TOOL): Action.INTERRUPT,
    (Mode.INTERRUPT, Phase.APPROVAL): Action.INTERRUPT,
    (Mode.INTERRUPT, Phase.AWAITING): Action.INTERRUPT,
    (Mode.INTERRUPT, Phase.PROMPTING): Action.INTERRUPT,
}


def decide(mode: Mode, phase: Phase, *, begun: bool, may_restart: bool) -> Action:
    """Returns what a follow-up in that mode does to a turn in that phase."""
    if mode is Mode.QUEUE:
        return Action.QUEUE
    action = ACTIONS.get((mode, phase), Action.WAIT)
    if action is Action.RESTART and not may_restart:
        return Action.WAIT
    if action is Action.INTERRUPT and not begun:  # there is nothing to cancel yet
        return Action.JOIN
    return action


def may_restart(turn: Turn) -> bool:
    """Returns whether the turn may drop another request. Without a bound, a talkative person would get no answer."""
    return turn.restarts < limits.RESTARTS


def action_for(rows: ConversationRows, message: Message) -> Action:
    """Returns what that message does to the open turn, once nothing is ahead of it."""
    if message.kind is MessageKind.RESULT:  # it cuts nothing short, so that a job never delays an answer
        is_between = rows.phase is Phase.BETWEEN and rows.turn is not None and not rows.turn.unbegun
        return Action.JOIN if is_between and _is_for_turn(rows, message) else Action.QUEUE
    if message.mode is None or not turns.may_direct(rows, message):
        return Action.QUEUE
    return _action_in(rows, message.mode)


def _is_for_turn(rows: ConversationRows, result: Message) -> bool:
    """Returns whether a job's result may join the open turn, which it may if it has that turn's person and rights."""
    is_theirs = all((one.sender_id, one.role) == (result.sender_id, result.role) for one in rows.unanswered)
    return is_theirs and not turns.is_acp_command(rows)


def has_result_waiting(rows: ConversationRows) -> bool:
    """Returns whether a job's result will join the open turn before its next step."""
    return any(one.kind is MessageKind.RESULT and one.untaken and _is_for_turn(rows, one) for one in rows.inbox)


def is_held_up(rows: ConversationRows) -> bool:
    """Returns whether someone is waiting for the open turn who has not asked to be queued."""
    waiting = (parts[0] for parts in rows.bundles(State.WAITING))
    return any(message.is_from_person and message.mode is not Mode.QUEUE for message in waiting)


def _action_in(rows: ConversationRows, mode: Mode) -> Action:
    assert rows.turn
    if mode is Mode.STEER and turns.is_acp_command(rows):
        return Action.QUEUE
    return decide(mode, rows.phase, begun=rows.turn.step > 0, may_restart=may_restart(rows.turn))


class Ahead:
    """Tracks, on a walk through the inbox, what keeps its place in front of the messages that follow."""

    def __init__(self, rows: ConversationRows) -> None:
        self._rows = rows
        self._blocks_everyone = False
        self.has_question = False  # about a request, which may yet turn out to be a follow-up
        self._blocked_senders: set[int | None] = set()

    def add(self, parts: list[Message]) -> None:
        """Notes a message that stays in the inbox. Only a command, a question or an unfinished one blocks others."""
        first = parts[0]
        if slow_commands.holds_up_nothing(first):
            return
        if first.kind is MessageKind.COMMAND:
            if self._rows.turn and registry.invoked_by(first).ordering is Ordering.IN_SENDERS_ORDER:
                self._blocked_senders.add(first.sender_id)
            else:
                self._blocks_everyone = True
        elif questions.is_open(first):
            self.has_question = self._blocks_everyone = True
        elif parts[-1].held_until > self._rows.now:
            self._blocks_everyone = True

    def blocks(self, sender_id: int | None) -> bool:
        return self._blocks_everyone or sender_id in self._blocked_senders


def waiting(rows: ConversationRows) -> list[tuple[list[Message], Action]]:
    """Returns the waiting messages that nothing is ahead of, in order, each with what it does to the open turn."""
    ahead, found = Ahead(rows), []
    for parts in rows.bundles(State.STORED, State.WAITING):
        if parts[-1].state is State.STORED:
            break  # `intake` has not come to it, or more parts are on their way
        if parts[0].kind is MessageKind.TEXT and not ahead.blocks(parts[0].sender_id):
            found.append((parts, action_for(rows, parts[0])))
        ahead.add(parts)
    return found


def forecast(rows: ConversationRows, mode: Mode) -> Action:
    """Returns what a message in that mode would do, if the person who began the open turn sent one now."""
    assert rows.turn
    ahead = Ahead(rows)
    for parts in rows.bundles(State.STORED, State.WAITING):
        if parts[0].kind is MessageKind.COMMAND:  # the missing part of a message would have come by then
            ahead.add(parts)
    return Action.QUEUE if ahead.blocks(rows.turn.initiator_id) else _action_in(rows, mode)
