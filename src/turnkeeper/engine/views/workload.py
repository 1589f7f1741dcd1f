"""Counts the unfinished work in all conversations, for `turnkeeper status`."""

from dataclasses import dataclass

from turnkeeper.engine.views import lists
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import accounts, browse, people


@dataclass(frozen=True)
class Workload:
    """The field names are public."""

    turns: int  # that are open
    waiting: int  # messages that no turn has taken yet
    parked: int
    jobs: int
    approvals: int
    pairings: int
    channel_faults: dict[str, str]  # by the channel's name


def of(tx: Transaction, now: float) -> Workload:
    backlog = lists.backlog(tx, (), now)
    return Workload(
        turns=browse.count_open_turns(tx),
        waiting=backlog.waiting,
        parked=backlog.parked,
        jobs=sum(backlog.jobs.running.values()),
        approvals=browse.count_open_approvals(tx, now),
        pairings=len(people.pending_pairings(tx, now)),
        channel_faults={one.channel: one.fault for one in accounts.faults(tx)},
    )
