"""Keeps every wait as long as it was meant to be when the machine's clock is set back.

The rows hold each wait as a time on the wall clock. When that clock steps back, the engine's own clock runs on as if
it had not, until one transaction has moved all those times back by the same step. No other code needs to know.
"""

from collections.abc import Callable
from dataclasses import replace

from turnkeeper.core.events import EventKind
from turnkeeper.core.retry import Retry
from turnkeeper.store.queries.conversations import ConversationRows
from turnkeeper.store.queries.schedules import not_ended

STEP_S = 1.0  # a smaller difference between two readings is noise


class Clock:
    def __init__(self, wall: Callable[[], float]) -> None:
        self._wall = wall
        self._steady: Callable[[], float] | None = None
        self._offset = 0.0  # of the wall clock from the steady one
        self.step = 0.0  # that this clock has followed, and the rows have not yet

    def start(self, steady: Callable[[], float]) -> None:
        """Takes a clock that never steps, against which the wall clock is watched."""
        self._offset, self._steady = self._wall() - steady(), steady

    def now(self) -> float:
        wall, behind = self._read()
        return wall + behind

    @property
    def was_set_back(self) -> bool:
        return bool(self.step or self._read()[1])

    def follow(self) -> float:
        """Goes back with the wall clock. Returns the step, and does so again if its transaction is run again."""
        behind = self._read()[1]
        self._offset -= behind
        self.step += behind
        return self.step

    def _read(self) -> tuple[float, float]:
        """Returns the wall clock's time, and how far it has been set back."""
        if self._steady is None:
            return self._wall(), 0
        # The steady clock is read on both sides, so that a pause of this thread cannot pass for a step.
        before, wall, after = self._steady(), self._wall(), self._steady()
        if (behind := before + self._offset - wall) > STEP_S:
            return wall, behind
        self._offset = wall - after
        return wall, 0


def move_waits_back(rows: ConversationRows, step: float) -> None:
    """Moves back each time that one of the conversation's waits begins or ends at."""
    conversation = rows.conversation
    conversation.retry = _moved(conversation.retry, step)
    conversation.parked_until = conversation.parked_until and conversation.parked_until - step
    if rows.turn:
        rows.turn.opened_at -= step
    if rows.job:  # for its age, and for how long it is said to have taken
        rows.job.started_at -= step
        rows.job.due_at -= step
    for message in rows.inbox:
        message.stored_at -= step
        message.held_until = message.held_until and message.held_until - step
    for delivery in rows.outbox.all():
        delivery.queued_at -= step
        delivery.due_at = delivery.due_at and delivery.due_at - step
        delivery.delayed_at = delivery.delayed_at and delivery.delayed_at - step
    for approval in rows.open_approvals():
        approval.expires_at -= step
        request = rows.outbox.get(approval.delivery_id)  # a bare yes counts only if it was stored after this was sent
        request.done_at = request.done_at and request.done_at - step
    for schedule in not_ended(rows.tx, rows.id):
        if schedule.when.every_s or schedule.when.after_delay:
            # A run's key is its due time, so the extra millisecond keeps it from being one that has been used.
            schedule.due_at -= step + 0.001
    # This is now the conversation's latest event, which tells the next start that the step has been dealt with.
    rows.log(EventKind.CLOCK_SET_BACK, f"by {step:.0f} s")


def _moved(retry: Retry, step: float) -> Retry:
    failed = {model: replace(one, until=one.until and one.until - step) for model, one in retry.failed.items()}
    return replace(
        retry,
        failed=failed,
        since=retry.since and retry.since - step,
        at=retry.at and retry.at - step,
        no_summary_until=retry.no_summary_until and retry.no_summary_until - step,
    )
