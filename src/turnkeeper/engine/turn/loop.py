"""The conversation driver: one loop that asks the rows what to do, and does it."""

import asyncio
import logging
from functools import partial

from turnkeeper.core import limits
from turnkeeper.core.failure import Failed, Failure, Kind
from turnkeeper.engine.conversation import turns
from turnkeeper.engine.conversation.turns import StepId
from turnkeeper.engine.runtime.node import WORKING_ON, Lease
from turnkeeper.engine.turn import checkpoints, context_fixes, downloads, faults, file_commands
from turnkeeper.engine.turn.acp.step import RunningAcpStep
from turnkeeper.engine.turn.plan import advance
from turnkeeper.engine.turn.step import GONE
from turnkeeper.plumbing.pools import WORKING_FOR

log = logging.getLogger(__name__)


async def drive(lease: Lease) -> None:
    task: asyncio.Task[None] | None = None
    step: RunningAcpStep | None = None
    running: StepId | None = None
    try:
        while not lease.node.stopping.is_set():
            lease.woken = False
            look = partial(advance, running=running if task and not task.done() else None)
            plan = await faults.transact(lease, look, blame_turn=True)
            if task and plan.step != running:
                await _end(task)
            running = plan.step
            if plan.file_command:
                await file_commands.carry_out(lease, plan.file_command)
                continue
            if plan.work:
                task = asyncio.create_task(_do(step := RunningAcpStep(lease, plan.work)))
                task.add_done_callback(lambda _: lease.bell.set())
            elif step:
                step.inbox_changed.set()
            if plan.step is None and plan.wake_at is None:
                return
            await lease.rest(plan.wake_at)
            if step and step.left_nothing and not lease.woken:
                return
        # Shutting down. A request can be made again, but a tool cannot, so it gets a little time.
        in_tool = await lease.transact(lambda chat: bool(chat.turn and chat.turn.begun))
        if task and in_tool:
            await asyncio.wait([task], timeout=limits.SHUTDOWN_S - 1)
        await lease.transact(turns.suspend, crashed=False)
    finally:
        if task:
            await _end(task)


async def _do(step: RunningAcpStep) -> None:
    lease, work = step.lease, step.work
    clock = asyncio.get_running_loop().time  # the wall clock may be set back meanwhile
    began = clock()
    WORKING_ON.set((lease.id, work.id[0]))
    WORKING_FOR.set(work.step_input.person)
    signs = lease.node.indicators.keep_typing(
        lease.channel, lease.address, lambda: not (step.questions or work.unattended)
    )
    typing = lease.node.spawn(signs, "showing that it is typing", lease.id)
    try:
        if failure := await _attempt(step):
            step.close()
            await step.commit(checkpoints.fail, failure, clock() - began, lease.node.random.random())
    except GONE:
        log.debug("Step %s was overtaken.", work.id)
    except Exception as error:  # its failure could not even be recorded
        await _give_up(step, error)
    finally:
        typing.cancel()
        step.close()


async def _give_up(step: RunningAcpStep, error: Exception) -> None:
    try:
        in_turn = await step.commit(lambda chat, _: [message.id for message in chat.unanswered])
        await faults.contain(step.lease, in_turn, error)
    except GONE:
        log.debug("Step %s was overtaken.", step.work.id)
    except Exception as second:  # the driver will take the step for crashed, and resume it
        step.lease.node.report("ending a turn", second, step.lease.id, aloud=True)


async def _attempt(step: RunningAcpStep) -> Failure | None:
    work = step.work
    try:
        if work.unfetched:
            await downloads.fetch(step)
        elif work.remedy:
            await context_fixes.apply(step, work.remedy)
        else:
            await (await step.agent()).step(work.step_input, step)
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


async def _end(task: asyncio.Task[None]) -> None:
    """Never two steps at once: the old one has let go before the next begins."""
    if task.cancel():
        await asyncio.wait([task])
