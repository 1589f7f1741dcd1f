"""Adds up the ledger by day and by model. A cost that is unknown is never given as zero."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from turnkeeper.engine.features import usage
from turnkeeper.plumbing.prices import PriceList
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import spending
from turnkeeper.store.queries.spending import Total


@dataclass(frozen=True)
class Amount:
    cost: float | None  # in US dollars, of the requests that have a price; None if none has
    has_unknown_cost: bool  # some request has no price
    in_words: str  # the cost, as /usage gives it
    tokens: int  # read and written
    has_unknown_tokens: bool  # some request was not counted


@dataclass(frozen=True)
class Day:
    date: str  # as in 2031-05-09
    total: Amount | None  # None if nothing was asked
    models: dict[str, Amount]


@dataclass(frozen=True)
class Report:
    total: Amount | None
    models: list[tuple[str, Amount]]  # the dearest first
    days: list[Day]  # the earliest first


def report(tx: Transaction, starts: Sequence[datetime], prices: PriceList) -> Report:
    """`starts` has the start of each day, the earliest first."""
    by_day = spending.totals_by_day(tx, [start.timestamp() for start in starts])
    by_model: dict[str, list[Total]] = {}
    for totals in by_day:
        for model, total in totals.items():
            by_model.setdefault(model, []).append(total)

    def of_model(model: str, totals: list[Total]) -> Amount:
        return _amount(totals, in_plan=prices.is_in_plan(model))

    days = [
        Day(
            start.date().isoformat(),
            _amount([*totals.values()]) if totals else None,
            {model: of_model(model, [total]) for model, total in totals.items()},
        )
        for start, totals in zip(starts, by_day, strict=True)
    ]
    models = [(model, of_model(model, totals)) for model, totals in by_model.items()]
    models.sort(key=lambda pair: (-(pair[1].cost or 0), -pair[1].tokens, pair[0]))
    everything = [total for totals in by_model.values() for total in totals]
    return Report(_amount(everything) if everything else None, models, days)


def _amount(totals: Sequence[Total], *, in_plan: bool = False) -> Amount:
    total = spending.added_up(totals)
    unknown = total.unpriced + total.uncounted  # what was not counted cannot be priced either
    words = usage.cost_in_words(replace(total, unpriced=unknown), in_plan=in_plan)
    tokens = total.tokens.read + total.tokens.written
    # An ACP agent may report a cost and no tokens.
    return Amount(total.cost, bool(unknown), words, tokens, has_unknown_tokens=bool(total.uncounted) or not tokens)
