"""Adds up the ledger, which has a row for each request to a model and each person whom it was for."""

from collections.abc import Collection, Sequence
from dataclasses import astuple, dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Double, Select, bindparam, case, cast, func, literal_column, select

from turnkeeper.core.record import Usage
from turnkeeper.core.rows import Spending, Turn
from turnkeeper.store.db.tables import spending
from turnkeeper.store.db.transaction import Transaction

BATCH = 500  # the rows that are priced at once

Rows = ColumnElement[bool]  # a choice of the ledger's rows

_COUNTED = (spending.c.read > 0) | (spending.c.written > 0)
_UNPRICED = spending.c.cost.is_(None) & _COUNTED


@dataclass(frozen=True)
class Total:
    tokens: Usage
    cost: float | None  # of the requests that have one; None if none has
    unpriced: int  # how many requests have tokens and no cost
    uncounted: int  # how many have neither

    @property
    def is_empty(self) -> bool:
        return self.cost is None and not self.unpriced and not self.uncounted


def of_people(people: Collection[int], since: float, until: float) -> Rows:
    return spending.c.person_id.in_(people) & (spending.c.at >= since) & (spending.c.at < until)


def since(at: float) -> Rows:
    return spending.c.at >= at


def of_session(session_id: int) -> Rows:
    return spending.c.session_id == session_id


def of_turns(turns: Collection[Turn]) -> Rows:
    in_their_sessions = spending.c.session_id.in_({turn.session_id for turn in turns})  # which the index begins with
    return in_their_sessions & spending.c.turn_id.in_([turn.id for turn in turns])


def total(tx: Transaction, rows: Rows) -> Total:
    return _total(*tx.execute(_sums(rows)).one())


def totals_by(tx: Transaction, rows: Rows, column: Literal["model", "schedule_id", "job_id"]) -> dict[Any, Total]:
    """Returns a total for each value of that column, the dearest first. The jobs of schedules are left out of jobs."""
    key = spending.c[column]
    if column == "job_id":
        rows &= spending.c.schedule_id.is_(None)
    dearest = func.coalesce(func.sum(spending.c.cost), 0).desc(), func.sum(spending.c.read).desc(), key
    query = _sums(rows).add_columns(key).where(key.is_not(None)).group_by(key).order_by(*dearest)
    return {value: _total(*sums) for *sums, value in tx.execute(query)}


def totals_by_day(tx: Transaction, starts: Sequence[float]) -> list[dict[str, Total]]:
    """Returns each model's total for each day. `starts` has the start of each, the earliest first."""
    day = case(*((since(start), index) for index, start in reversed(list(enumerate(starts))))).label("day")
    query = _sums(since(starts[0])).add_columns(day, spending.c.model).group_by(literal_column("day"), spending.c.model)
    found: list[dict[str, Total]] = [{} for _ in starts]
    for *sums, index, model in tx.execute(query):
        found[index][model] = _total(*sums)
    return found


def added_up(totals: Sequence[Total]) -> Total:
    costs = [one.cost for one in totals if one.cost is not None]
    return Total(
        Usage(*map(sum, zip(*(astuple(one.tokens) for one in totals), strict=True))),
        sum(costs) if costs else None,
        sum(one.unpriced for one in totals),
        sum(one.uncounted for one in totals),
    )


def _sums(rows: Rows) -> Select[*tuple[Any, ...]]:
    shares = (func.sum(cast(spending.c[name], Double) / spending.c.shared_by) for name in vars(Usage()))
    uncounted = spending.c.cost.is_(None) & ~_COUNTED
    counts = func.count(case((_UNPRICED, 1))), func.count(case((uncounted, 1)))
    return select(func.sum(spending.c.cost), *counts, *shares).where(rows)


def _total(cost: float | None, unpriced: int, uncounted: int, *tokens: float | None) -> Total:
    return Total(Usage(*(round(count or 0) for count in tokens)), cost, unpriced, uncounted)


def unpriced_models(tx: Transaction, rows: Rows) -> list[tuple[str, str]]:
    """Returns each model, with its server, of which some of those rows have no cost yet."""
    query = select(spending.c.model, spending.c.server).where(rows, _UNPRICED).distinct()
    return [(model, server) for model, server in tx.execute(query)]


def unpriced(tx: Transaction, rows: Rows, model: str, server: str, after: int) -> list[Spending]:
    """Returns the next batch of those rows, after that id."""
    its_own = spending.c.model == model, spending.c.server == server, spending.c.id > after
    return tx.all(Spending, select(spending).where(rows, _UNPRICED, *its_own).order_by(spending.c.id).limit(BATCH))


def set_costs(tx: Transaction, costs: Sequence[tuple[Spending, float | None]]) -> None:
    """Stores each row's cost. A reserved row may have gone since it was read, and SQLite then gives its id away."""
    is_that_row = (spending.c.id == bindparam("row")) & (spending.c.at == bindparam("entered"))
    update = spending.update().where(is_that_row).values(cost=bindparam("dollars"))
    tx.execute(update, [{"row": row.id, "entered": row.at, "dollars": dollars} for row, dollars in costs])


def delete(tx: Transaction, ids: Collection[int]) -> None:
    tx.execute(spending.delete().where(spending.c.id.in_(ids)))
