"""The turn loop: how a conversation's messages come to be answered, once and in order.

A conversation has one inbox, and this loop is its only consumer. Channels put messages into the inbox, and the sender
takes replies out of the outbox. All that happens between the two begins here.

A **turn** answers one or more messages. It is made of **steps**. A step is one piece of slow work, such as a download,
a request to the model, or the tool calls that the model made. At most one step runs at a time.

The loop keeps no state that matters. Each time round, it does three things:

1. It **decides**, in one transaction. `decide` reads the rows, lets new messages take effect, and says which step
   should be running now.
2. It **makes that so**. It cancels a step that is no longer wanted, and starts a new one as a task. A slow command
   gets a task too, so that the loop itself never waits for work.
3. It **rests**, until a commit rings its bell or a stored time comes.

A step stores what it achieves in transactions of its own, which are in `checkpoints` and `calls`. Each of those first
checks that the turn's row still has the step's number. So a step that a follow-up or a /stop has overtaken can change
nothing, even before it has been cancelled. The commit that records an answer looks at the inbox, queues the reply and
ends the turn all at once. A follow-up therefore falls either before it, and joins the turn, or after it, and opens
the next. It cannot fall between.

There is no separate path for recovery. After a crash the rows show a step under way that this loop is not running.
`decide` sees that, and lets the turn go on from its last commit. A failed request is no different: its commit stores
when to try again, and the loop rests until then.

Work in the background needs no second loop. A job is a conversation of its own, which this loop drives like any other,
and its result comes back to its parent as one more message in the inbox. See `features.jobs`.
"""

import asyncio
import logging
from dataclasses import dataclass, replace
from functools import partial

from turnkeeper.core import limits
from turnkeeper.core.failure import Failed, Failure, Kind
from turnkeeper.core.retry import Park
from turnkeeper.core.rows import Turn
from turnkeeper.core.states import Phase, State
from turnkeeper.core.turn_agent import Acp
from turnkeeper.engine.conversation import turns
from turnkeeper.engine.conversation.options import Options
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.conversation.turns import StepId
from turnkeeper.engine.features import metering, tool_gate, usage
from turnkeeper.engine.features.jobs import ending
from turnkeeper.engine.runtime.node import WORKING_ON, Lease
from turnkeeper.engine.turn import (
    checkpoints,
    context_fixes,
    downloads,
    faults,
    follow_ups,
    intake,
    next_step,
    slow_commands,
)
from turnkeeper.engine.turn.acp.step import RunningAcpStep
from turnkeeper.engine.turn.builtin_step import RunningBuiltinStep
from turnkeeper.engine.turn.next_step import Work
from turnkeeper.engine.turn.step import GONE, RunningStep
from turnkeeper.plumbing.pools import WORKING_FOR

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Decision:
    """What a conversation should be doing now."""

    step_id: StepId | None  # the step that should be running; any other is cancelled
    new_work: Work | None  # set if that step has yet to be started
    wake_at: float | None  # when to decide again, if no commit comes first
    commands: slow_commands.Due


async def drive(lease: Lease) -> None:
    """Runs one conversation's turns, and returns when it has nothing left to do."""
    step: RunningStep | None = None
    task: asyncio.Task[None] | None = None
    commands = slow_commands.Running(lease)
    try:
        while not lease.node.stopping.is_set():
            lease.woken = False
            commands.drop_finished()
            running = step.work.id if step and task and not task.done() else None
            deciding = partial(decide, running=running, may_begin_step=commands.in_order is None)
            options = lease.node.options
            decision = await faults.transact(lease, deciding, blame_turn=True)

            if step and task and decision.step_id != step.work.id:
                await _cancel(task)
                await step.count_cut_off(by_a_message=True)
            if work := decision.new_work:
                step = RunningAcpStep(lease, work) if isinstance(work.agent, Acp) else RunningBuiltinStep(lease, work)
                task = asyncio.create_task(_run(step, options))
                task.add_done_callback(lambda _: lease.bell.set())
            elif step:
                step.look_at_inbox()

            commands.start(decision.commands)
            must_wait = decision.wake_at is not None and not lease.node.is_leaving(lease.address)
            if decision.step_id is None and not must_wait and not commands.tasks:
                return
            await lease.rest(decision.wake_at)
            if step and step.left_nothing and not (lease.woken or commands.tasks):
                return  # the usual end of a turn, which spares one more transaction
        await _pause_for_shutdown(lease, task, commands.in_order)
        if step and task:
            await _cancel(task)
            await step.count_cut_off(by_a_message=False)
    finally:
        for command in commands.tasks:
            await _cancel(command)
        if step and task:
            await _cancel(task)
            await step.let_go()


# Deciding. These functions run inside one transaction, and never wait.


def decide(chat: ConversationTx, running: StepId | None, *, may_begin_step: bool) -> Decision:
    """Brings the rows up to date, and returns what should happen next. `running` is the step that the loop has.

    No step may begin while a command such as /undo is at work, though /retry or the clock can open a turn meanwhile.
    """
    rows = chat.rows
    if turns.under_way(rows) not in (None, running):  # the process that ran it has died
        metering.count_lost_request(chat)
        turns.suspend(chat, crashed=True)

    ending.end_what_cannot_go_on(chat)
    intake.attend(chat)
    approval = tool_gate.awaited(chat)
    while _obey_clock_and_limits(chat):
        ending.end_what_cannot_go_on(chat)
        intake.attend(chat)

    new_work = None
    if may_begin_step and rows.turn and rows.turn.phase is Phase.BETWEEN:
        new_work = next_step.begin(chat, rows.turn)

    wake_times = [message.held_until for message in rows.inbox if message.held_until > chat.now]
    if approval:
        wake_times.append(approval.expires_at)
    if rows.turn and rows.turn.phase is Phase.BACKING_OFF:
        wake_times.append(_back_off(chat))
    wake_at = min(wake_times, default=None)
    return Decision(turns.under_way(rows), new_work, wake_at, slow_commands.due(chat))


def _obey_clock_and_limits(chat: ConversationTx) -> bool:
    """Ends a wait that is over, or parks a turn that has reached a limit. Returns whether it did either."""
    conversation, turn = chat.conversation, chat.rows.turn
    if turn is None:
        if not conversation.parked_until or conversation.parked_until > chat.now:
            return False
        turns.take_up(chat, "by hand" if conversation.retry.by_hand else "at the time that was given")
        return True
    if turn.phase is Phase.BACKING_OFF and (_turn_to_new_choice(chat, turn) or conversation.retry.at <= chat.now):
        turns.end_step(chat)
        return True
    if turn.phase is Phase.AWAITING and (follow_ups.has_result_waiting(chat.rows) or not chat.rows.awaited_jobs()):
        turns.end_step(chat)
        return True
    if turn.phase is Phase.BETWEEN and chat.settings.missing_agent:
        turns.park(
            chat, Park(f"{chat.settings.missing_agent} Put it back in the settings, or choose another with /agent.")
        )
        return True
    if turn.phase is not Phase.BETWEEN or turn.unbegun:
        return False
    if turn.responses >= limits.STEPS:
        turns.park(chat, Park(f"I reached my limit of {limits.STEPS} steps."))
        return True
    return usage.hold_to_caps(chat)


def _turn_to_new_choice(chat: ConversationTx, turn: Turn) -> bool:
    """Gives the turn the model or the agent that has been chosen since it opened. Returns whether there is one.

    Then there is no reason to sit out the old one's outage.
    """
    chosen = chat.settings.agent_for(*(message.role for message in chat.rows.unanswered))
    is_new, turn.agent = chosen != turn.agent, chosen
    return is_new


def _back_off(chat: ConversationTx) -> float:
    """Tells the chat of an outage once that has lasted a while. Returns when to decide again."""
    retry = chat.conversation.retry
    in_turn = [message for message in chat.rows.unanswered if message.is_from_person]
    behind = [message for message in chat.rows.inbox if message.is_from_person and message.state is State.WAITING]
    if chat.rows.job or not (in_turn or behind):
        return retry.at  # nobody is waiting for it
    told_when_parked = (in_turn or behind)[-1].number <= retry.promised
    if retry.told or told_when_parked:
        return retry.at
    notice_at = (retry.since or 0) + limits.OUTAGE_NOTICE_S
    if notice_at > chat.now:
        return min(notice_at, retry.at)
    chat.say(f"{retry.cause}. What you sent is kept, and I will keep trying. /stop gives up.")
    chat.conversation.retry = replace(retry, told=True)
    return retry.at


# Running a step. These functions wait, and hold no transaction while they do.


async def _run(step: RunningStep, decided_on: Options) -> None:
    """Does the step's work while the chat shows that we are typing, and commits its failure if it fails."""
    lease, node = step.lease, step.lease.node
    clock = asyncio.get_running_loop().time  # the wall clock may be set back meanwhile
    began = clock()
    WORKING_ON.set((lease.id, step.work.id.turn))
    WORKING_FOR.set(step.work.step_input.person)
    keep_typing = node.indicators.keep_typing(lease.channel, lease.address, step.shows_typing)
    typing = node.spawn(keep_typing, "showing that it is typing", lease.id)
    try:
        with node.signs_of_life.during_work(lease.id):
            failure = await _attempt(step, decided_on)
        if failure:
            step.close()
            await step.commit(checkpoints.fail, failure, clock() - began, node.random.random())
    except GONE:
        log.debug("Step %s was overtaken.", step.work.id)
    except Exception as error:  # its failure could not even be recorded
        await _give_up(step, error)
    finally:
        typing.cancel()
        step.close()


async def _attempt(step: RunningStep, decided_on: Options) -> Failure | None:
    """Does the one thing that the step is for. Returns its failure, if it has one."""
    work = step.work
    try:
        if not (work.unfetched or await _is_within_cost_cap(step)):
            return None
        if step.lease.node.options is not decided_on:  # its model or its agent may have gone, so it is decided anew
            await step.commit(lambda chat, _: turns.end_step(chat))
        elif work.unfetched:
            await downloads.fetch(step)
        elif work.context_fix:
            await context_fixes.apply(step, work.context_fix)
        else:
            await step.run_agent()
    except GONE:
        raise
    except Failed as failed:
        log.warning("%s", failed.failure.describe(work.step_input.model))
        return failed.failure
    except (Exception, asyncio.CancelledError) as error:
        if isinstance(error, asyncio.CancelledError) and (task := asyncio.current_task()) and task.cancelling():
            raise  # otherwise it was something that the agent awaited that was cancelled
        log.exception("A step failed unexpectedly.")
        return Failure(Kind.INTERNAL, type(error).__name__, fix="The gateway's log has the details.")
    return None


async def _is_within_cost_cap(step: RunningStep) -> bool:
    """Returns whether the step may ask its model, and ends it if not. Raises `Failed` for a model without a price.

    `decide` has applied the caps already, but could not price the latest requests inside its transaction.
    """
    node, work = step.lease.node, step.work
    if not node.options.daily_cost or work.step_input.context.open_calls:
        return True

    def hold(chat: ConversationTx, _: Turn) -> bool:
        is_held = usage.hold_to_caps(chat)
        if is_held and chat.rows.turn:
            turns.end_step(chat)
        return is_held

    today = await step.commit(lambda chat, _: [usage.of_days(chat, sender) for sender in usage.senders(chat)])
    await usage.fill_in_costs(node, today)
    if await step.commit(hold):
        return False
    if not isinstance(work.agent, Acp):
        await usage.require_price(node, work.step_input.model)
    return True


async def _give_up(step: RunningStep, error: Exception) -> None:
    """Refuses the turn's messages with a reply, so that the conversation can go on."""
    try:
        in_turn = await step.commit(lambda chat, _: [message.id for message in chat.rows.unanswered])
        await faults.contain(step.lease, in_turn, error)
    except GONE:
        log.debug("Step %s was overtaken.", step.work.id)
    except Exception as second:  # `decide` will take the step for crashed, and resume it
        step.lease.node.report("ending a turn", second, step.lease.id, aloud=True)


async def _cancel(task: asyncio.Task[None]) -> None:
    """Cancels a step and waits for it to end, so that two never run at once."""
    if task.cancel():
        await asyncio.wait([task])


async def _pause_for_shutdown(
    lease: Lease, task: asyncio.Task[None] | None, command: asyncio.Task[None] | None
) -> None:
    """Leaves the turn ready for the next start. A request can be made again, but other work gets a moment to end."""
    in_tool = await lease.transact(lambda chat: bool(chat.rows.turn and chat.rows.turn.begun))
    if at_work := task if in_tool else command:
        await asyncio.wait([at_work], timeout=limits.SHUTDOWN_S - 1)
    await lease.transact(turns.suspend, crashed=False)
