"""/usage, which tells how many tokens were used, and what they cost."""

from collections.abc import Iterator

from turnkeeper.core.record import Usage
from turnkeeper.core.text import dollars
from turnkeeper.engine.commands.declaration import ChatCommand, Errand, SlowHandler
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import usage
from turnkeeper.store.queries import spending
from turnkeeper.store.queries.spending import Total

DAYS = 7
SESSIONS = 3
DEAREST = 5  # of the models, of the schedules, and of the jobs


async def _usage(errand: Errand) -> str:
    lease, person_id = errand.lease, errand.asker.person
    await usage.fill_in_costs(lease.node, await lease.transact(_rows_shown, person_id))
    return await lease.transact(_report, person_id)


def _rows_shown(chat: ConversationTx, person_id: int) -> list[spending.Rows]:
    sessions = (spending.of_session(session.id) for session in chat.rows.past.latest_sessions(SESSIONS))
    return [usage.of_days(chat, person_id, DAYS - 1), *sessions]


def _report(chat: ConversationTx, person_id: int) -> str:
    lines = [*_sessions_and_days(chat, person_id)] or ["No tokens have been used lately."]
    lines += _breakdown(chat, usage.of_days(chat, person_id, DAYS - 1))
    token_cap, cost_cap = chat.options.daily_tokens, chat.options.daily_cost
    caps = [f"{token_cap:,} tokens" if token_cap else "", dollars(cost_cap) if cost_cap else ""]
    if any(caps):
        lines += ["", f"The daily cap is {' or '.join(filter(None, caps))}."]
    return "\n".join(lines)


USAGE = ChatCommand("usage", "Show the tokens used, and their cost", SlowHandler(_usage, "usage.txt"))


def _sessions_and_days(chat: ConversationTx, person_id: int) -> Iterator[str]:
    sessions = chat.rows.past.latest_sessions(SESSIONS)
    choices = {f"Session {session.number}": spending.of_session(session.id) for session in sessions}
    for days_ago in range(DAYS):
        day = usage.midnight(chat, days_ago)
        choices[f"You, {day:%a %Y-%m-%d}"] = usage.of_days(chat, person_id, days_ago, days_ago)
    for name, rows in choices.items():
        if not (total := spending.total(chat.tx, rows)).is_empty:
            yield f"{name}: {_described(total)}"


def _breakdown(chat: ConversationTx, rows: spending.Rows) -> Iterator[str]:
    """Yields the totals by model, schedule and job. It gives no task's text, which may be from another chat."""
    sections = {
        "model": spending.totals_by(chat.tx, rows, "model"),
        "schedule": spending.totals_by(chat.tx, rows, "schedule_id"),
        "job": spending.totals_by(chat.tx, rows, "job_id"),
    }
    for kind, totals in sections.items():
        if totals:
            yield f"\nYour last {DAYS} days, by {kind}:"
        for key, total in list(totals.items())[:DEAREST]:
            if kind == "model":
                yield f"{key}: {_described(total, in_plan=chat.options.prices.is_in_plan(key))}"
            else:
                yield f"{kind.title()} {key}: {_described(total)}"
        if len(totals) > DEAREST:
            yield f"And {len(totals) - DEAREST} more."


def _described(total: Total, *, in_plan: bool = False) -> str:
    parts = []
    if (used := total.tokens) != Usage():
        parts.append(f"{used.read - used.cached:,} read, {used.cached:,} cached, {used.written:,} written")
    if cost := usage.cost_in_words(total, in_plan=in_plan):
        parts.append(cost)
    if total.uncounted:
        parts.append("some not counted" if parts else "not counted")
    return "; ".join(parts)
