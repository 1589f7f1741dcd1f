"""Registers the nodes that share a PostgreSQL store, and finds out which of them are alive.

A node shows that it is alive by holding an advisory lock, on the connection that it writes on. So a node that has lost
its lock has lost the means to write, whatever it believes.
"""

from collections.abc import Collection

from sqlalchemy import BigInteger, bindparam, func, select

from turnkeeper.store.db.node_signals import BELL
from turnkeeper.store.db.tables import conversations, nodes, pollers
from turnkeeper.store.db.transaction import Transaction

LOCK_WAIT_MS = 50  # then a group commits what it has, so that two nodes never wait for each other

# A node is dead if its lock can be taken. A node can always take its own, so it does not see itself as alive.
_DEAD = func.pg_try_advisory_xact_lock_shared
_LIVING = select(nodes).where(~_DEAD(nodes.c.id))
_IS_ALIVE = select(~_DEAD(bindparam("key", type_=BigInteger)))
_RING = select(func.pg_notify(BELL, bindparam("payload")))
_OURS_AND_FREE = (
    select(conversations.c.id)
    .where(conversations.c.id.in_(bindparam("ids")), conversations.c.owner == bindparam("node"))
    .with_for_update(key_share=True, skip_locked=True)
)
_NOTE_ALIVE = conversations.update().where(conversations.c.id.in_(_OURS_AND_FREE)).values(alive_at=bindparam("now"))


def join(tx: Transaction, name: str, accounts: Collection[str], timeout_s: float) -> None:
    """Takes this node's lock and lists it. The server will drop it if it is silent for longer than the timeout."""
    timeouts_ms = {
        "idle_session_timeout": timeout_s * 1000,
        "idle_in_transaction_session_timeout": timeout_s * 1000,
        "tcp_user_timeout": timeout_s * 1000,
        "lock_timeout": LOCK_WAIT_MS,
    }
    for setting, ms in timeouts_ms.items():
        tx.execute(select(func.set_config(setting, f"{ms:.0f}", False)))
    tx.execute(nodes.delete().where(_DEAD(nodes.c.id)))
    tx.execute(select(func.pg_advisory_lock(bindparam("key", _key(name), BigInteger))))
    tx.execute(nodes.insert().values(id=_key(name), name=name, accounts=tuple(accounts)))


def set_accounts(tx: Transaction, name: str, accounts: tuple[str, ...]) -> None:
    tx.execute(nodes.update().where(nodes.c.name == name).values(accounts=accounts))


def release(tx: Transaction, name: str, channel: str, account: str, kept: Collection[int]) -> None:
    """Gives up a channel account and its conversations, except the `kept` ones, for another node to take."""
    for table in (pollers, conversations):
        ours = [table.c.owner == name, table.c.channel == channel, table.c.account == account]
        if table is conversations:
            ours.append(table.c.id.not_in(kept))
        tx.execute(table.update().where(*ours).values(owner="", epoch=table.c.epoch + 1))


def others(tx: Transaction) -> dict[str, tuple[str, ...]]:
    """Returns the channel accounts that each other living node serves, by the node's name."""
    return {node.name: node.accounts for node in tx.execute(_LIVING)}


def is_alive(tx: Transaction, name: str) -> bool:
    return bool(tx.execute(_IS_ALIVE, {"key": _key(name)}).scalar())


def note_alive(tx: Transaction, name: str, conversation_ids: Collection[int], now: float) -> None:
    """Records that the node's work in those conversations is going on. It waits for none that another has locked."""
    tx.execute(_NOTE_ALIVE, {"ids": list(conversation_ids), "node": name, "now": now})


def ring(tx: Transaction, payload: str) -> None:
    """Sends a payload that every node hears once this transaction commits."""
    tx.execute(_RING, {"payload": payload})


def _key(name: str) -> int:
    """Returns the key of a node's lock, which is also the id of its row."""
    return int(name, 16) % 2**63
