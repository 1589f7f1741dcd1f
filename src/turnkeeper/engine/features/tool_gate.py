"""Decides whether the built-in agent's tool call may run. A turn waits in its rows, so a restart changes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from turnkeeper.core.approval import Question, Verdict
from turnkeeper.core.rows import AllowRule, Approval, Turn
from turnkeeper.core.states import Phase
from turnkeeper.core.text import one_line
from turnkeeper.engine.conversation import approvals, provenance
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features.pushing import by_agent
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import lookups, people

_DENIALS = {
    Verdict.ANSWERED: "the request was refused. Do not try to get round that",
    Verdict.EXPIRED: "nobody answered the request in time",
    Verdict.WITHDRAWN: "the request could not be put",
}


@dataclass(frozen=True)
class Run:
    """The call may run."""


@dataclass(frozen=True)
class Wait:
    """A person has been asked, and the turn waits for the answer."""


@dataclass(frozen=True)
class Deny:
    """The call must not run."""

    because: str


def decide(chat: ConversationTx, turn: Turn, question: Question) -> Run | Wait | Deny:
    """Decides on a call that needs approval. After a `Wait`, it is called again once the request has been closed."""
    asked = chat.tx.get(Approval, turn.approval_id) if turn.approval_id else None
    turn.approval_id = None
    if asked and asked.verdict and asked.answer not in ("once", "always", "session", "group"):
        return Deny(_DENIALS[asked.verdict])
    if asked and asked.question == approvals.masked(chat, question):  # or else it is not what was approved
        _keep_rule(chat, turn, question, asked.answer)
        return Run()
    try:
        if question.recipient and by_agent.find(chat, question.recipient).is_own:
            return Run()
    except ValueError as error:  # nobody should be asked about a chat that cannot be reached
        return Deny(str(error))
    if _always_allowed(chat, question):
        return Run()
    if question.addresses and all(provenance.needs_no_tap(chat, turn, one) for one in question.addresses):
        return Run()
    approval = approvals.ask(chat, question)
    if approval is None:
        return Deny(_DENIALS[Verdict.WITHDRAWN])
    approval.owner = None  # no process waits for it, so it outlives a restart
    turn.approval_id = approval.id
    if not turn.begun:  # or else the wait begins when the calls that are running have finished
        chat.rows.enter_phase(Phase.APPROVAL)
    return Wait()


def _keep_rule(chat: ConversationTx, turn: Turn, question: Question, answer: str | None) -> None:
    """Stores the rule that the person chose to allow for good, or for this session."""
    if turn.initiator_id is None:
        return
    allow = partial(AllowRule, person_id=turn.initiator_id, belongs_to=chat.rows.session.belongs_to)
    if answer == "always" and question.rule:
        chat.tx.add(allow(rule=question.rule))
    if answer == "group" and question.group_rule:
        chat.tx.add(allow(rule=question.group_rule))
    if answer == "session" and question.session_rule:
        chat.tx.add(allow(rule=question.session_rule, session_id=turn.session_id))


def _always_allowed(chat: ConversationTx, question: Question) -> bool:
    """Returns whether every sender of the turn's messages has a rule that covers the call."""

    job = chat.rows.job
    sessions = (None, chat.rows.session.id, job.session_id if job else None)

    def covered(person_id: int | None, tool: str) -> bool:
        allowed = people.allow_rules_of(chat.tx, person_id) if person_id else []
        here = (one for one in allowed if one.session_id in sessions and one.belongs_to == chat.rows.session.belongs_to)
        return any(one.rule.covers(tool, question.subject) or one.rule == question.group_rule for one in here)

    senders = {message.sender_id for message in chat.rows.unanswered}
    tools = {rule.tool for rule in (question.rule, question.session_rule) if rule}
    return any(all(covered(sender, tool) for sender in senders) for tool in tools)


def end_session(chat: ConversationTx) -> None:
    """Takes back what was allowed for the session that is being left, so that it is gone if that is resumed."""
    for one in lookups.allow_rules_for_session(chat.tx, chat.rows.session.id):
        chat.tx.delete(one)


def awaited(chat: ConversationTx) -> Approval | None:
    """Returns the request that the turn waits for. If that has been closed or has expired, the turn goes on."""
    turn = chat.rows.turn
    if not (turn and turn.approval_id and turn.phase is Phase.APPROVAL):
        return None
    approval = chat.tx.get(Approval, turn.approval_id)
    if approval.expires_at <= chat.now:
        approvals.close(chat.other(approval.conversation_id), approval, Verdict.EXPIRED, approvals.EXPIRED)
    if approval.verdict:
        chat.rows.enter_phase(Phase.BETWEEN)
    return None if approval.verdict else approval


def revoke(tx: Transaction, rules: Sequence[AllowRule]) -> str:
    """Takes back what was allowed for good, and returns the words that announce it."""
    for one in rules:
        tx.delete(one)
    return f"Revoked: {', '.join(one_line(str(one.rule), 80) for one in rules)}"
