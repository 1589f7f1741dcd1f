"""Keeps the ledger of what requests to models have used, prices it, and holds each person to the daily caps.

A row is written with its tokens alone. Its cost is filled in later and outside any transaction, when /usage or the
cap on cost needs it. So a gateway that uses neither never loads the prices.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, time, timedelta
from functools import partial

from turnkeeper.core.failure import Failed, Failure, Kind
from turnkeeper.core.record import Usage
from turnkeeper.core.retry import Park
from turnkeeper.core.rows import Conversation, Job, Message, Spending
from turnkeeper.core.states import State
from turnkeeper.core.text import dollars, local
from turnkeeper.engine.conversation import turns
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.runtime.node import Node
from turnkeeper.plumbing.prices import PriceList
from turnkeeper.store.queries import jobs, people, spending

_MOST_TOKENS = 2**31 - 1  # that a column holds


# The ledger.


def record(chat: ConversationTx, model: str, used: Usage, cost: float | None = None) -> None:
    """Enters one request of the open turn, in equal shares for its senders.

    `cost` is in US dollars, if the agent reported it. With neither tokens nor a cost, it shows as not counted.
    """
    add_rows(chat, senders(chat), model, used, cost, session_id=chat.rows.session.id, turn_id=chat.rows.turn_id)
    measure(chat, used)


def add_rows(
    chat: ConversationTx,
    payers: Sequence[int],
    model: str,
    used: Usage,
    cost: float | None = None,
    *,
    session_id: int,
    turn_id: int | None = None,
) -> list[int]:
    """Enters one request of this conversation, in equal shares for those people. Returns the rows' ids."""
    prices, job, counts = chat.options.prices, chat.rows.job, vars(_plausible(used))
    if cost is None and prices.is_in_plan(model):
        cost = 0
    sharers: list[int | None] = [*payers] or [None]
    ids = []
    for person_id in sharers:
        row = chat.tx.add(
            Spending(
                at=chat.now,
                person_id=person_id,
                shared_by=len(sharers),
                session_id=session_id,
                turn_id=turn_id,
                job_id=job.id if job else None,
                schedule_id=_schedule_behind(chat, job),
                model=model,
                server=prices.server(model),
                cost=None if cost is None else cost / len(sharers),
                **counts,
            )
        )
        ids.append(row.id)
    return ids


def measure(chat: ConversationTx, used: Usage) -> None:
    """Adds a request's tokens to the metrics."""
    for kind, tokens in vars(_plausible(used)).items():
        chat.effects.measure("tokens", kind, tokens)


def senders(chat: ConversationTx) -> list[int]:
    """Returns the people whom the open turn is for."""
    return list(dict.fromkeys(message.sender_id for message in chat.rows.unanswered if message.sender_id))


def interrupter(chat: ConversationTx, among: Sequence[int]) -> list[int]:
    """Returns who pays for a cancelled request: the one who wrote last, if it was a request of theirs, or nobody.

    So stopping turns is no way round a cap, and nobody can use up another's cap by interrupting them.
    """
    latest = chat.rows.past.message_numbered(chat.conversation.last_message)
    return [person_id for person_id in among if latest and latest.sender_id == person_id]


def _plausible(used: Usage) -> Usage:
    """Returns counts that fit the columns and each other, since a server may report any numbers."""
    read, cached, written, cache_written = (min(max(count, 0), _MOST_TOKENS) for count in vars(used).values())
    cached = min(cached, read)
    return Usage(read, cached, written, min(cache_written, read - cached))


def _schedule_behind(chat: ConversationTx, job: Job | None) -> int | None:
    """Returns the schedule whose run the job is, or whose run started it."""
    while job and not job.schedule_id and job.parent_id != job.chat_id:
        job = jobs.numbered(chat.tx, chat.tx.get(Conversation, job.parent_id).job_id or 0)
    return job.schedule_id if job else None


def of_days(chat: ConversationTx, person_id: int, first: int = 0, last: int = 0) -> spending.Rows:
    """Returns the ledger's rows for a person's linked accounts, from `first` days ago through `last` days ago."""
    accounts = [person.id for person in people.linked_accounts(chat.tx, person_id)]
    return spending.of_people(accounts, midnight(chat, first).timestamp(), midnight(chat, last - 1).timestamp())


def midnight(chat: ConversationTx, days_ago: int) -> datetime:
    """Returns when that day began. Days are the gateway's, or a change of zone would renew the cap."""
    return start_of_day(chat.now, chat.options.zone, days_ago)


def start_of_day(now: float, zone: str, days_ago: int) -> datetime:
    """Returns when that day began in that zone, or else in the machine's."""
    today = local(now, zone)
    return datetime.combine(today.date() - timedelta(days_ago), time(), today.tzinfo if zone else None)


def cost_in_words(total: spending.Total, *, in_plan: bool = False) -> str:
    """Returns what the requests cost, or nothing if none of them was counted."""
    if in_plan and not total.cost:
        return "covered by the plan"
    if total.unpriced:
        return f"{dollars(total.cost)} plus an unknown cost" if total.cost else "cost unknown"
    return "" if total.cost is None else dollars(total.cost)


# Prices.


async def fill_in_costs(node: Node, choices: Sequence[spending.Rows]) -> None:
    """Prices those of the chosen rows that have no cost yet. One whose price is unknown is tried again next time."""
    prices, submit = node.options.prices, node.store.submit
    for rows in choices:
        for model, server in await submit(partial(spending.unpriced_models, rows=rows)):
            if not await prices.knows(model, server, node.now()):
                continue
            after = 0
            while batch := await submit(partial(spending.unpriced, rows=rows, model=model, server=server, after=after)):
                costs = await asyncio.to_thread(_costs, prices, batch)
                await submit(partial(spending.set_costs, costs=costs))
                after = batch[-1].id


def _costs(prices: PriceList, batch: Sequence[Spending]) -> list[tuple[Spending, float | None]]:
    """Returns each row's share of its request's cost. The whole request is priced, since its size may set the rate."""
    costs = []
    for row in batch:
        used = _plausible(Usage(row.read, row.cached, row.written, row.cache_written))
        cost = prices.cost(row.model, row.server, used, row.at)
        costs.append((row, None if cost is None else cost / row.shared_by))
    return costs


async def may_ask(node: Node, model: str) -> bool:
    """Returns False for a model that has no price while costs are capped, since the cap could not hold."""
    prices = node.options.prices
    if not node.options.daily_cost or prices.is_in_plan(model):
        return True
    return await prices.knows(model, prices.server(model), node.now())


async def require_price(node: Node, model: str) -> None:
    """Raises `Failed` unless the model may be asked, so that a fallback answers or else the chat is told."""
    if model and not await may_ask(node, model):
        fix = f'An admin can state it under [prices."{model}"] in config.toml, with 0 for a model that is free.'
        raise Failed(Failure(Kind.SETUP, "spending is capped, and its price is unknown", fix=fix))


# The caps.


def past_cap(chat: ConversationTx, person_id: int) -> str | None:
    """Returns what the person has used, as in "used 9 tokens today, and…", if that has reached a daily cap."""
    token_cap, cost_cap = chat.options.daily_tokens, chat.options.daily_cost
    if not (token_cap or cost_cap):
        return None
    today = spending.total(chat.tx, of_days(chat, person_id))
    tokens, cost = today.tokens.read + today.tokens.written, today.cost or 0
    if token_cap and tokens >= token_cap:
        return f"used {tokens:,} tokens today, and the daily cap is {token_cap:,}"
    if cost_cap and cost >= cost_cap:
        return f"spent {dollars(cost)} today, and the daily cap is {dollars(cost_cap)}"
    return None


def hold_to_caps(chat: ConversationTx) -> bool:
    """Keeps the open turn from working for anyone who has reached a cap. Returns whether someone has.

    If all of its senders have, it is parked until midnight. Otherwise it goes on for the others alone, since one
    person's cap must not silence a group.
    """
    everyone = senders(chat)
    capped = {person_id: used for person_id in everyone if (used := past_cap(chat, person_id))}
    if not capped:
        return False
    if len(capped) == len(everyone):
        turns.park(chat, Park(f"You have {capped[everyone[-1]]}.", until=midnight(chat, -1).timestamp()))
        return True
    for person_id, used in capped.items():
        _leave_out(chat, [message for message in chat.rows.unanswered if message.sender_id == person_id], used)
    assert chat.rows.turn
    if chat.rows.turn.initiator_id in capped:
        chat.rows.turn.initiator_id = senders(chat)[0]
    return True


def _leave_out(chat: ConversationTx, theirs: list[Message], used: str) -> None:
    """Refuses one person's messages, and takes them out of the context, or the model would answer them all the same."""
    gone = dict.fromkeys(message.entry for message in theirs if message.entry)
    chat.rows.session.view = chat.rows.session.view.swapped(gone)
    if trial := (retry := chat.conversation.retry).trial:
        chat.conversation.retry = replace(retry, trial=replace(trial, view=trial.view.swapped(gone)))
    chat.move_all(theirs, State.REFUSED, f"its sender has {used}")
    if name := next((message.sender_name for message in theirs if message.is_from_person), None):
        chat.say(f"{name} has {used}. I will not answer what they sent; they can send it again after midnight.")
    for result in (message for message in theirs if not message.is_from_person):
        chat.say(f"/jobs {result.job_id} shows a result that I will not read, since its person has {used}.")
