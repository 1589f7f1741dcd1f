"""Follows a job's command to its end, and keeps the end of its output in the rows meanwhile.

A process cannot be handed from one gateway to the next. If the rows say that a command runs and this process does not
have it, then it died with another, and its job ends as cut off. It is never started again.
"""

import asyncio
from dataclasses import dataclass

from turnkeeper.core import limits
from turnkeeper.core.agent import Rights
from turnkeeper.core.duties import Duty
from turnkeeper.core.rows import Job, JobKind, Schedule
from turnkeeper.core.shell import Command, CommandEnd, CommandLine
from turnkeeper.core.states import JobState
from turnkeeper.core.text import duration, tail
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features.jobs import ending, reports
from turnkeeper.engine.runtime.node import Lease
from turnkeeper.store.queries import notes

FIRST_SAVE_S = 0.5
SAVE_EVERY_S = 5.0  # once it has run for a while; a crash loses what it printed since the last save
TOLD_CHARS = 500  # of the output of a check that fails

_CUT_OFF = "was cut off when the gateway went down, and will not be run again. It may have had some effect"


@dataclass(frozen=True)
class _Check:
    """A schedule's check that is to be started now."""

    line: CommandLine
    rights: Rights


async def watch_command(lease: Lease) -> None:
    """Runs the command of the conversation's job, if it has one, and returns when that has ended."""
    job, check = await lease.transact(_begin)
    if job is None:
        return
    commands = lease.node.commands
    if check:
        try:
            commands[job.key] = await lease.node.agents.builtin(check.rights.belongs_to).check(
                check.line, check.rights, job.chat_id, job.person_id, job.schedule_id or 0
            )
        except ValueError as error:
            await lease.transact(_finish, CommandEnd("", f"could not be run: {error}"))
            return
    command = commands.get(job.key)
    if command is None:
        await lease.transact(_cut_off, None)
        return
    try:
        if job.state is JobState.COMMAND:  # or else it was stopped before this worker came to it
            with lease.node.signs_of_life.during_work(lease.id):
                await _follow(lease, job, command)
    finally:
        del commands[job.key]
        end = await command.end()
    await lease.transact(_cut_off, end)


def _begin(own: ConversationTx) -> tuple[Job | None, _Check | None]:
    """Returns the job, and its check if that is due. The check counts as started from this commit on."""
    job = own.rows.job
    if job is None or job.state is not JobState.DUE:
        return job, None
    own.rows.move_job(JobState.COMMAND)
    schedule = own.tx.get(Schedule, job.schedule_id or 0)
    # The check may just have been taken off. If its maker is no admin now, or its agent is gone, the job fails on its
    # way to the agent.
    if schedule.check is None or own.settings.missing_agent or not ending.still_has_role(own, job):
        _go_on_to_agent(own, schedule, "")
        return None, None
    group = None if own.conversation.private else notes.conversations_of_chat(own.tx, own.conversation)[0].id
    return job, _Check(schedule.check, Rights(None, group, own.settings.folder, own.settings.belongs_to))


async def _follow(lease: Lease, job: Job, command: Command) -> None:
    """Commits the command's end. It returns without that if the job is stopped, or the gateway is."""
    node, loop = lease.node, asyncio.get_running_loop()
    limit_s = node.options.job_command_s if job.kind is JobKind.COMMAND else limits.CHECK_S
    deadline = loop.time() + limit_s
    running = asyncio.create_task(command.wait())
    running.add_done_callback(lambda _: lease.bell.set())
    saved, pause_s = "", FIRST_SAVE_S
    try:
        while not node.stopping.is_set():
            rung = await lease.rest(node.now() + min(pause_s, deadline - loop.time()))
            if running.done():
                await lease.transact(_finish, running.result())
                return
            if loop.time() >= deadline:
                end = await command.end()
                failure = f"was ended at its time limit of {duration(limit_s)}"
                await lease.transact(_finish, CommandEnd(end.output, failure, notices=end.notices))
                return
            output, notices = command.output_so_far(), command.take_notices()
            if (rung or notices or output != saved) and not await lease.transact(_save, output, notices):
                return
            saved, pause_s = output, min(2 * pause_s, SAVE_EVERY_S)
        if running.done():  # it ended by itself just as the gateway began to stop
            await lease.transact(_finish, running.result())
    finally:
        running.cancel()


def _running(own: ConversationTx) -> Job | None:
    job = own.rows.job
    return job if job and job.state is JobState.COMMAND else None


def _save(own: ConversationTx, output: str, notices: tuple[str, ...]) -> bool:
    """Stores the output so far. Returns False if the command should no longer run."""
    for notice in notices:
        own.say(notice)
    if job := _running(own):
        job.output = output
    return job is not None


def _cut_off(own: ConversationTx, end: CommandEnd | None) -> None:
    """Ends a job whose command is gone without having finished. Of one that was stopped, it keeps the last output."""
    job = own.rows.job
    assert job
    if end and job.state in (JobState.COMMAND, JobState.STOPPED) and not job.digest:
        _keep(own, job, end)
    if job.state is JobState.COMMAND:
        if end:  # it ran until now, and did not die in a crash
            own.conversation.alive_at = own.now
        outcome = _CUT_OFF if job.kind is JobKind.COMMAND else f"did not run, since its check {_CUT_OFF}."
        ending.finish(own, JobState.CUT_OFF, outcome)


def _keep(own: ConversationTx, job: Job, end: CommandEnd) -> None:
    job.output, job.digest = end.output, end.digest
    for notice in end.notices:
        own.say(notice)


def _finish(own: ConversationTx, end: CommandEnd) -> None:
    """Ends a command's job. After a check, the job goes on to its agent if there is something new."""
    job = _running(own)
    if job is None:
        return
    _keep(own, job, end)
    if job.kind is JobKind.COMMAND:
        ending.finish(own, JobState.FAILED if end.failure else JobState.DONE, end.failure or "exited with status 0")
        return
    schedule = own.tx.get(Schedule, job.schedule_id or 0)
    if end.failure:
        printed = f"\n{tail(end.output.strip(), TOLD_CHARS)}" if end.output.strip() else ""
        ending.finish(own, JobState.FAILED, f"failed. Its check {end.failure}.{printed}")
    elif not end.output.strip() or end.digest == schedule.last.check_digest:
        ending.finish(own, JobState.DONE, "found nothing new")
    else:
        _go_on_to_agent(own, schedule, end.output)


def _go_on_to_agent(own: ConversationTx, schedule: Schedule, check_output: str) -> None:
    own.rows.move_job(JobState.AGENT)
    reports.brief_scheduled_run(own.rows, schedule, check_output)
    own.effects.wake(Duty.DRIVE)
