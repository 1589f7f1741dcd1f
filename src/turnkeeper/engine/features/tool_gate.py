"""The built-in agent's approvals. A turn waits for one in its rows, so a restart changes nothing."""

from turnkeeper.core.approval import Question, Verdict
from turnkeeper.core.channel import Role
from turnkeeper.core.rows import AllowRule, Approval, Message, Person, Turn
from turnkeeper.core.states import Phase
from turnkeeper.core.text import one_line
from turnkeeper.engine.conversation import approvals, provenance
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.store.queries import lookups, people

SCHEDULE_NOTICE_S = 24 * 3600

_DENIALS = {
    Verdict.ANSWERED: "the request was refused. Do not try to get round that",
    Verdict.EXPIRED: "nobody answered the request in time",
    Verdict.WITHDRAWN: "the request could not be put",
}


def objection(chat: ConversationTx, turn: Turn, question: Question) -> str | None:
    """Why the call may not run; empty if the turn now waits to learn that, and None if it may."""
    asked, turn.approval_id = chat.approval(turn.approval_id) if turn.approval_id else None, None
    if asked and asked.verdict and asked.answer not in ("once", "always", "session"):
        return _DENIALS[asked.verdict]
    if asked and asked.question == approvals.masked(chat, question):  # or else it is not what was approved
        if asked.answer == "always" and question.rule and turn.initiator_id:
            chat.tx.add(AllowRule(person_id=turn.initiator_id, rule=question.rule))
        if asked.answer == "session" and question.session_rule and turn.initiator_id:
            chat.tx.add(AllowRule(person_id=turn.initiator_id, rule=question.session_rule, session_id=turn.session_id))
        return None
    if _always_allowed(chat, question):
        return None
    if question.addresses and all(provenance.needs_no_tap(chat, turn, one) for one in question.addresses):
        return None
    if turn.schedule_id:
        _tell_of_schedule(chat, turn.schedule_id, question)
        return "it needs an approval, and a schedule cannot wait for one"
    approval = approvals.ask(chat, question)
    if approval is None:
        return _DENIALS[Verdict.WITHDRAWN]
    approval.owner, turn.approval_id = None, approval.id
    if not turn.begun:  # or else the wait begins when the calls that are running have finished
        turn.phase = Phase.APPROVAL
    return ""


def _tell_of_schedule(chat: ConversationTx, schedule_id: int, question: Question) -> None:
    """Says that a run was denied a fetch. The run itself may stay silent, and would then seem to work."""
    if question.addresses:
        text = (
            f"Schedule {schedule_id} was not allowed to reach {one_line(question.subject, 100)}, because the agent "
            "composed the address after reading outside text. If you trust that host, have me fetch something from "
            'it here and choose "Always allow", or make the schedule again with the whole address in your message.'
        )
        chat.say_sparingly(f"schedule {schedule_id} fetch", text, times=1, seconds=SCHEDULE_NOTICE_S)


def _always_allowed(chat: ConversationTx, question: Question) -> bool:
    def covered(person_id: int | None, tool: str) -> bool:
        permits = people.allow_rules_of(chat.tx, person_id) if person_id else []
        here = (permit for permit in permits if permit.session_id in (None, chat.session.id))
        return any(permit.rule.covers(tool, question.subject) for permit in here)

    senders, rule = {message.sender_id for message in chat.unanswered}, question.rule or question.session_rule
    return rule is not None and all(covered(sender, rule.tool) for sender in senders)


def end_session(chat: ConversationTx) -> None:
    """Takes back what was allowed for the session that is being left, so that it is gone if that is resumed."""
    for permit in lookups.permits_for_session(chat.tx, chat.session.id):
        chat.tx.delete(permit)


def awaited(chat: ConversationTx) -> Approval | None:
    """The request that the turn waits for, unless it has been closed or has expired."""
    turn = chat.turn
    if not (turn and turn.approval_id and turn.phase is Phase.APPROVAL):
        return None
    approval = chat.approval(turn.approval_id)
    if approval.expires_at <= chat.now:
        approvals.close(chat.other(approval.conversation_id), approval, Verdict.EXPIRED, approvals.EXPIRED)
    if approval.verdict:
        turn.phase = Phase.BETWEEN
    return None if approval.verdict else approval


def command(chat: ConversationTx, message: Message, argument: str) -> str:
    """`/allowed`. An admin sees everyone's, but only in private."""
    everyones = message.role is Role.ADMIN and chat.conversation.private
    permits = people.allow_rules_of(chat.tx, None if everyones else message.sender_id)
    if argument and permits:
        word, _, number = argument.partition(" ")
        chosen = [permit for permit in permits if word == "revoke" and number.strip() in ("all", str(permit.id))]
        for permit in chosen:
            chat.tx.delete(permit)
        return (
            f"Revoked: {', '.join(one_line(str(p.rule), 80) for p in chosen)}"
            if chosen
            else "Send /allowed revoke with a number from /allowed, or with all."
        )
    lines = [_listed(chat, permit) for permit in permits]
    return "\n".join([*lines, "/allowed revoke NUMBER takes one back."]) if lines else "Nothing is always allowed."


def _listed(chat: ConversationTx, permit: AllowRule) -> str:
    whose, until = chat.tx.get(Person, permit.person_id).name, ", in one session" if permit.session_id else ""
    return f"{permit.id}. {permit.rule.tool}: {one_line(str(permit.rule))} (for {whose}{until})"
