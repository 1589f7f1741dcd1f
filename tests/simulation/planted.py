"""Faults to plant in the gateway, one at a time, to show that the checker can fail.

Each is one edit of a function's source, so it cannot outlive the code that it breaks.
"""

import inspect
import textwrap
from contextlib import contextmanager
from dataclasses import dataclass

from turnkeeper.agents.acp import prompt, steering
from turnkeeper.core import context
from turnkeeper.engine.commands import dispatch
from turnkeeper.engine.conversation import approvals, turns
from turnkeeper.engine.features import memory
from turnkeeper.engine.features.jobs import ending, reports, watching
from turnkeeper.engine.features.pushing import storing
from turnkeeper.engine.features.schedules import due
from turnkeeper.engine.inbound import admission, reception
from turnkeeper.engine.outbound import detours, sender
from turnkeeper.engine.runtime import indicators, node
from turnkeeper.engine.turn import checkpoints, faults, follow_ups, intake, job_calls, loop


@dataclass(frozen=True)
class Plant:
    function: object
    right: str
    wrong: str
    caught_by: str  # the checker's rule
    needs: tuple = ()  # faults, habits and features without which it seldom shows

    @contextmanager
    def planted(self):
        source, scope = textwrap.dedent(inspect.getsource(self.function)), {}
        assert source.count(self.right) == 1, f"{self.function.__qualname__} has changed"
        exec(source.replace(self.right, self.wrong), self.function.__globals__, scope)
        whole, self.function.__code__ = self.function.__code__, scope[self.function.__name__].__code__
        try:
            yield
        finally:
            self.function.__code__ = whole


BUILTIN = "built-in agent"

PLANTS = {
    # The four failures that the gateway exists to prevent, two of them in both of their forms.
    "a follow-up near the end of a turn is dropped": Plant(
        checkpoints._answered,
        "chat.move_all(chat.rows.unanswered, State.ANSWERED)",
        "chat.move_all(chat.rows.unanswered, State.ANSWERED); "
        "chat.move_all(sum(chat.rows.bundles(State.WAITING), []), "
        "State.APPLIED)",
        "every_message_has_a_fate",
    ),
    "the next turn's history lacks the last answer": Plant(
        checkpoints.respond,
        "records.append(chat.rows, response)",
        "response.calls and records.append(chat.rows, response)",
        "answered_once",
    ),
    "a message during an outage starts the request again": Plant(
        intake._follow_up,
        "first = parts[0]",
        "first = parts[0]; first.state is State.STORED and turn.phase is Phase.BACKING_OFF and turns.end_step(chat)",
        "failures_back_off",
        ("outage", "rate limit"),
    ),
    "a follow-up during a cold start becomes a second turn": Plant(
        steering.Steerer._deal_with,
        "await self._step.first_refusal()",
        "return SteerResult.QUEUED, 1",
        "steers_join",
        ("ACP agents", "steer mode", "one private chat", "steer"),
    ),
    "a label says joined before it is so": Plant(
        intake._act_on_text,
        "is State.STORED), State.WAITING)",
        "is State.STORED), State.WAITING); chat.effects.receipts[first.platform_id] = State.JOINED",
        "labels_are_true",
    ),
    "a 429 erases the message": Plant(
        checkpoints.fail,
        "    turn.resumes = 0",
        "    if failure.kind is Kind.RATE_LIMIT: return _answered(chat, turn, Response(''))",
        "every_message_has_a_fate",
        ("rate limit",),
    ),
    # "Or says why not."
    "a park says nothing": Plant(
        turns.park,
        "    close_turn(chat, Ending.PARKED)",
        "    [chat.rows.outbox.move(one, type(one.state).DROPPED) "
        "for one in chat.rows.outbox.all() if 'not answer.' in one.chunk.text]; "
        "close_turn(chat, Ending.PARKED)",
        "silence_is_explained",
        ("bad key", "quota"),
    ),
    "an outage is not told": Plant(
        loop._back_off, "if retry.told or told_when_parked:", "if True:", "outages_are_told", ("outage", BUILTIN)
    ),
    "a task fails, and nobody looks": Plant(
        indicators.Indicators._show_receipts,
        "del self._receipts[address]",
        "del self._receipts[address], self._receipts[address]",
        "exceptions_are_retrieved",
    ),
    "the notice of a quota comes at each try": Plant(
        turns.park,
        "if until > chat.now + limits.QUOTA_WAIT_CAP_S:",
        "if True:",
        "parks_are_told_once",
        ("moving quota", BUILTIN),
    ),
    "a refused answer is only logged": Plant(
        detours.follow,
        "if delivery.kind not in REPLIES or",
        "if True or",
        "refused_replies_are_told",
        ("send rejected",),
    ),
    "a handler's exception kills the chat": Plant(
        faults.transact, "if not blamed:", "if True:", "everything_settles", ("bug in a command",)
    ),
    "a message that fails in admission is dropped": Plant(
        reception.Reception._commit,
        "if isinstance(result, BaseException):",
        "if False:",
        "bugs_are_told",
        ("bug in admission",),
    ),
    "the admins do not hear of a failed command": Plant(
        faults.contain, "await lease.transact(tell_admins, fault)", "pass", "admins_hear_of_bugs", ("bug in a command",)
    ),
    # Leaks.
    "a guest's turn is sent an admin's tool results": Plant(
        context.Context.for_audience,
        "allowed = audience.may_see(body.audience)",
        "allowed = True",
        "requests_keep_confidences",
        ("group", "tools", BUILTIN),
    ),
    "a guest's turn is sent a summary of them": Plant(
        context.View.for_audience,
        "if not self.summary or",
        "if True or",
        "requests_keep_confidences",
        ("group", "tools", "small context", "paste", BUILTIN),
    ),
    "everyone in a personal group gets its admin's notes and history": Plant(
        memory.scope,
        "all(message.sender_id in accounts for message in senders)",
        "True",
        "requests_keep_confidences",
        ("group", "personal group", "notes", BUILTIN),
    ),
    # Work in the background.
    "a job's result is lost": Plant(
        ending.answered, "_store_result(own)", "pass", "jobs_end_in_one_result", ("background",)
    ),
    "a command that a crash cut off is not reported": Plant(
        watching._cut_off,
        "ending.finish(own, JobState.CUT_OFF, outcome)",
        "own.rows.move_job(JobState.CUT_OFF)",
        "jobs_end_in_one_result",
        ("long commands", "crash at any moment", "SIGTERM", BUILTIN),
    ),
    "a job's result comes twice": Plant(
        ending.answered,
        "_store_result(own)",
        "_store_result(own); job.key += ' again'; _store_result(own)",
        "jobs_end_in_one_result",
        ("background",),
    ),
    "a job's result goes to the first chat": Plant(
        ending._store_in_parent,
        "own.other(job.parent_id)",
        "own.other(job.parent_id if job.depth > 1 else 1)",
        "results_go_to_who_asked",
        ("background", "group"),
    ),
    "a nested job's result goes to the chat": Plant(
        ending._store_in_parent,
        "own.other(job.parent_id)",
        "own.home",
        "results_go_to_who_asked",
        ("background", "job tools", BUILTIN),
    ),
    "a job's result is taken for the person's words": Plant(
        turns.take,
        "compose(parts) if first.is_from_person",
        "compose(parts) if True",
        "results_are_not_the_persons_words",
        ("background",),
    ),
    "a guest's turn is sent an admin's result": Plant(
        context.Context.for_audience,
        "body = SystemNote(WITHHELD)",
        "pass",
        "requests_keep_confidences",
        ("group", "background", BUILTIN),
    ),
    "a chat's turn waits for its jobs": Plant(
        checkpoints._must_await_jobs,
        "not chat.can_speak_later and ",
        "",
        "jobs_delay_nothing",
        ("background", "job tools", "queue mode", BUILTIN),
    ),
    "a long command does not make way": Plant(
        job_calls.should_make_way,
        "if not follow_ups.is_held_up(chat.rows):",
        "if True:",
        "jobs_delay_nothing",
        ("long commands", "slow talk", "one private chat", "steer mode", BUILTIN),
    ),
    "a command runs again after a crash": Plant(
        watching.watch_command,
        "command = commands.get(job.key)",
        "from tests.simulation.tools import again; command = commands.get(job.key) or again(commands, job)",
        "tools_run_once",
        ("long commands", "crash at any moment", "SIGTERM", BUILTIN),
    ),
    "a stopped job's command goes on": Plant(
        watching._save,
        "return job is not None",
        "return True",
        "stopped_jobs_stop",
        ("long commands", "slow talk", "one private chat", "stop all", BUILTIN),
    ),
    "a run with nothing to report is posted": Plant(
        reports.without_marker,
        "ending = (last_words or whole).strip()",
        "return whole",
        "silent_runs_say_nothing",
        ("schedule", "push", BUILTIN),
    ),
    "a check that prints nothing wakes the model": Plant(
        watching._finish, "not end.output.strip() or ", "", "silent_runs_say_nothing", ("check",)
    ),
    "a repeated id is pushed again": Plant(
        storing.store,
        "if earlier := pushes.earlier(tx, push.keys):",
        "push = replace(push, ids=(str(now),))\n    if earlier := None:",
        "pushes_act_once",
        ("push", "repeated push"),
    ),
    # Others.
    "an update is acknowledged before its commit": Plant(
        reception.Reception.admit,
        "await self._commit(messages)",
        "asyncio.ensure_future(self._commit(messages))",
        "every_message_has_a_fate",
        ("crash before a commit",),
    ),
    "a repeated update is stored again": Plant(
        admission.admit,
        "    if conversations.is_stored(tx, incoming.key):\n        return None",
        "    if conversations.is_stored(tx, incoming.key):\n"
        "        incoming = replace(incoming, platform_id=str(node.now()))",
        "answered_once",
        ("repeated update",),
    ),
    "a tool runs again after a crash": Plant(
        turns.suspend,
        'abandon_calls(chat, Outcome.UNKNOWN, "the gateway was restarted")',
        "turn.begun, turn.unbegun = (), turn.begun + turn.unbegun",
        "tools_run_once",
        ("crash at any moment", "crash after a commit", "tools", BUILTIN),
    ),
    "a repeat has no label": Plant(
        sender._call, "chunk, repeat=attempt.repeat)", "chunk, repeat=False)", "answered_once", ("lost response",)
    ),
    "a send that a crash cut is taken for sent": Plant(
        sender._head,
        '_lost(chat, delivery, "the gateway went down while sending it")',
        "chat.rows.outbox.move(delivery, DeliveryState.SENT)",
        "every_message_has_a_fate",
        ("crash before a send",),
    ),
    "a deferred reply is overtaken": Plant(
        sender._head,
        "whole_answers.first(chat)",
        "min(chat.rows.outbox.all(), key=lambda one: one.due_at, default=None)",
        "replies_leave_whole",
        ("send deferred", "one private chat", BUILTIN),
    ),
    "reordered updates are not sorted": Plant(
        reception.Reception._gather,
        "(len(one.platform_id), one.platform_id, one.revision)",
        "0",
        "in_order",
        ("reordered updates", "hooked platform"),
    ),
    "a withheld answer enters the context": Plant(
        checkpoints.respond,
        "chat.log(EventKind.WITHHELD, turn_id=turn.id)",
        "response.calls or records.append(chat.rows, response)",
        "contexts_are_true",
        ("follow-ups as a response ends", "one private chat", "steer mode", BUILTIN),
    ),
    "an overtaken request goes on": Plant(loop._cancel, "if task.cancel():", "if False:", "one_turn_at_a_time"),
    "a steer waits for a silent model": Plant(
        follow_ups.decide, " and not may_restart", "", "steers_join", ("steer mode", BUILTIN)
    ),
    "an error becomes the assistant's words": Plant(
        checkpoints.fail,
        "    turns.end_step(chat)",
        "    turns.end_step(chat); records.append(chat.rows, Response(failure.cause))",
        "contexts_are_well_formed",
        ("server error", BUILTIN),
    ),
    "an unanswered message is summarised": Plant(
        context.Context.prefix,
        "[entry for entry in self.entries[:end] if entry.number not in self.unanswered]",
        "list(self.entries)",
        "unanswered_is_never_summarised",
        ("overflow", "small context", "paste", BUILTIN),
    ),
    "a guest can approve": Plant(
        approvals._may_answer,
        "message.role is Role.ADMIN",
        "True",
        "only_admins_approve",
        ("group", "approvals", BUILTIN),
    ),
    "a command during a turn is applied twice": Plant(
        dispatch.apply,
        "reply_to(chat, message, reply)",
        "reply_to(chat, message, reply); chat.rows.turn and reply_to(chat, message, reply)",
        "commands_apply_once",
        ("ping",),
    ),
    "a schedule fires again": Plant(
        due._act_on_due,
        "if not _skip(chat, schedule):",
        "schedule.due_at, schedule.ended_at = at + 30, None\n        if not _skip(chat, schedule):",
        "schedules_fire_once",
        ("schedule",),
    ),
    "an agent is not told that it had begun": Plant(
        prompt.blocks,
        "_GO_ON if link.acted else _AGAIN",
        "_AGAIN",
        "work_is_not_done_again",
        ("agent dies", "ACP agents", "tools"),
    ),
    "a node sends on waking from a long stall": Plant(
        sender._transmit,
        "await lease.node.make_sure()",
        "pass",
        "replies_leave_whole",
        ("stall past the timeout", "stall before a send", "several nodes", BUILTIN),
    ),
    "a dead node's conversations are never taken over": Plant(
        node.Lease.transact,
        "self.node.is_alive(tx, conversation.owner)",
        "conversation.owner",
        "everything_settles",
        ("crash after a commit",),
    ),
}
