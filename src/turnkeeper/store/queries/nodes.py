"""The nodes that share a PostgreSQL store. Each shows life by an advisory lock, on the connection that it writes on.

So a node that has lost its lock has lost the means to write, whatever it believes.
"""

from collections.abc import Collection

from sqlalchemy import BigInteger, Connection, bindparam, func, select, text

from turnkeeper.store.db.tables import conversations, nodes, pollers
from turnkeeper.store.db.transaction import Transaction

BELL = "turnkeeper"
LOCK_WAIT_MS = 50  # then a group commits what it has, so that two nodes never wait for each other

_DEAD = func.pg_try_advisory_xact_lock_shared  # true of our own lock too
_LIVING = select(nodes).where(~_DEAD(nodes.c.id))
_IS_ALIVE = select(~_DEAD(bindparam("key", type_=BigInteger)))
_RING = select(func.pg_notify(BELL, bindparam("payload")))


def join(tx: Transaction, name: str, accounts: Collection[str], timeout_s: float) -> None:
    silence = ("idle_session_timeout", "idle_in_transaction_session_timeout", "tcp_user_timeout")
    for setting, ms in {**dict.fromkeys(silence, timeout_s * 1000), "lock_timeout": LOCK_WAIT_MS}.items():
        tx.execute(select(func.set_config(setting, f"{ms:.0f}", False)))
    tx.execute(nodes.delete().where(_DEAD(nodes.c.id)))
    tx.execute(select(func.pg_advisory_lock(bindparam("key", _key(name), BigInteger))))
    tx.execute(nodes.insert().values(id=_key(name), name=name, accounts=tuple(accounts)))


def release(tx: Transaction, name: str, channel: str, account: str, kept: tuple[str, ...]) -> None:
    tx.execute(nodes.update().where(nodes.c.name == name).values(accounts=kept))
    for table in (pollers, conversations):
        ours = table.c.owner == name, table.c.channel == channel, table.c.account == account
        tx.execute(table.update().where(*ours).values(owner="", epoch=table.c.epoch + 1))


def others(tx: Transaction) -> dict[str, tuple[str, ...]]:
    """The living, each with the channel accounts that it serves."""
    return {node.name: node.accounts for node in tx.execute(_LIVING)}


def is_alive(tx: Transaction, name: str) -> bool:
    return bool(tx.execute(_IS_ALIVE, {"key": _key(name)}).scalar())


def any_alive(connection: Connection) -> bool:
    """Whatever the schema is."""
    here = "database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    locks = text(f"SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 AND {here} LIMIT 1")
    return connection.execute(locks).first() is not None


def ring(tx: Transaction, payload: str) -> None:
    """Every node hears it when this commits."""
    tx.execute(_RING, {"payload": payload})


def _key(name: str) -> int:
    return int(name, 16) % 2**63
