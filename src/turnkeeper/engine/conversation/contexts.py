"""Builds a context, which is as much of a session's record as a model is shown."""

from dataclasses import replace

from turnkeeper.core.context import Context, View
from turnkeeper.core.record import Audience
from turnkeeper.store.queries import records
from turnkeeper.store.queries.conversations import ConversationRows


def of_turn(rows: ConversationRows, view: View | None = None) -> Context:
    """Returns the current session's context, through that view or else through its own."""
    session = rows.session
    view = view or session.view
    return Context.of(records.read(rows.tx, session, view), view, (message.entry or 0 for message in rows.unanswered))


def for_next_request(rows: ConversationRows) -> Context:
    """Returns the context that the model gets next: the smaller one that is on trial, if any, or else the session's."""
    trial = rows.conversation.retry.trial
    return of_turn(rows, trial.view if trial else None)


def for_audience(rows: ConversationRows, audience: Audience, whole: Context) -> Context:
    """Returns as much of a group's context as that audience may see."""
    view = whole.view.for_audience(audience)
    context = whole if view is whole.view else of_turn(rows, view)
    return context.for_audience(audience)


def latest(rows: ConversationRows, entries: int) -> Context:
    """Returns the unanswered messages and that many of the last entries. An ACP agent keeps the rest itself."""
    session = rows.session
    through = max(session.view.through, session.last_entry - entries)
    unanswered = {message.entry or 0 for message in rows.unanswered}
    kept = tuple(sorted(number for number in unanswered if number <= through))
    return of_turn(rows, replace(session.view, through=through, kept=kept, recap=()))
