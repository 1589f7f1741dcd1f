"""Decides which node does what. On SQLite there is only this one, and a file lock has seen to that."""

import json
from collections.abc import Callable, Collection, Iterable
from hashlib import blake2b

from turnkeeper.core.channel import Address, Channel
from turnkeeper.core.channel_abilities import SendsWhereItListens, SharedAccount, WatchesRows
from turnkeeper.core.turn_agent import Acp
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import nodes

JOINED = "joined"  # the news that a node has begun to serve accounts, and takes its part of their rates


class Cluster:
    def __init__(self, name: str, channels: Collection[Channel], now: Callable[[], float], *, shared: bool) -> None:
        self.name, self.shared = name, shared
        self._listeners_only: frozenset[str] = frozenset()  # accounts that only their listening node serves
        self.add_channels(channels)
        self._accounts = tuple(one for one in map(_account_of, channels) if one not in self._listeners_only)
        self.others: dict[str, tuple[str, ...]] = {}  # as of the last sweep
        self.heard_at, self._now = now(), now  # when the database last took us for alive

    def add_channels(self, channels: Iterable[Channel]) -> None:
        if self.shared:
            self._listeners_only |= {_account_of(one) for one in channels if isinstance(one, SendsWhereItListens)}

    def join(self, tx: Transaction, timeout_s: float) -> None:
        if self.shared:
            nodes.join(tx, self.name, self._accounts, timeout_s)
            nodes.ring(tx, JOINED)
            self.refresh(tx)

    def take_up(self, channel: str, account: str, tx: Transaction) -> None:
        """Tells the other nodes that this one serves a channel account, if it has not said so yet."""
        if self.shared:
            self._accounts = tuple(dict.fromkeys((*self._accounts, f"{channel}:{account}")))
            nodes.set_accounts(tx, self.name, self._accounts)
            nodes.ring(tx, JOINED)

    def give_up(self, channel: str, account: str, tx: Transaction, busy: Collection[int] = ()) -> None:
        """Leaves a channel account to the other nodes, whose settings may differ. It keeps the `busy` conversations."""
        if self.shared:
            self._accounts = tuple(one for one in self._accounts if one != f"{channel}:{account}")
            nodes.set_accounts(tx, self.name, self._accounts)
            nodes.release(tx, self.name, channel, account, busy)

    def refresh(self, tx: Transaction) -> None:
        """Reads which other nodes are running."""
        if self.shared:
            self.heard_at, self.others = self._now(), nodes.others(tx)

    def is_alive(self, tx: Transaction, name: str | None) -> bool:
        """Returns whether that node is running. It is asked anew, in the transaction that depends on it."""
        return name == self.name or bool(self.shared and name and nodes.is_alive(tx, name))

    def serving(self, channel: str, account: str) -> list[str]:
        """Returns the names of the nodes that serve that account."""
        key = f"{channel}:{account}"
        others = [name for name, accounts in self.others.items() if key in accounts]
        if key in self._listeners_only:
            return [self.name] if key in self._accounts else others
        return [self.name, *others]

    def choose(self, address: Address) -> str | None:
        """Returns the node that should have that chat, or None if its account is waiting for a listener.

        It uses rendezvous hashing, so that a node's coming or going moves only its own share. A chat's threads share
        its flood limit, so they stay together.
        """
        names = self.serving(address.channel, address.account)

        def weight(name: str) -> bytes:
            return blake2b(ascii((name, address.channel, address.chat)).encode()).digest()

        return max(names, key=weight, default=None)

    def takes(self, owner: str | None, address: Address) -> bool:
        """Returns whether work that the sweep has found is this node's."""
        return owner == self.name or (owner not in self.others and self.choose(address) == self.name)

    def route(self, chat: ConversationTx) -> None:
        """Gives work an owner, and has the other nodes told of it with the commit."""
        conversation = chat.conversation
        if not self.shared or isinstance(chat.channel, SharedAccount):
            return
        chosen = self.choose(conversation.address) if chat.effects.wakes else conversation.owner
        if (
            chosen
            and chosen != conversation.owner
            and (_may_move(chat) or not self.is_alive(chat.tx, conversation.owner))
        ):
            conversation.owner, conversation.epoch = chosen, conversation.epoch + 1
        theirs = chat.effects.wakes and conversation.owner != self.name
        if theirs or (self.others and (chat.effects.closed_approvals or isinstance(chat.channel, WatchesRows))):
            address = list(vars(conversation.address).values())
            news = [
                self.name,
                conversation.owner,
                chat.id,
                address,
                chat.effects.wakes,
                chat.effects.closed_approvals,
            ]
            nodes.ring(chat.tx, json.dumps(news))


def _account_of(channel: Channel) -> str:
    return f"{channel.name}:{channel.account}"


def _may_move(chat: ConversationTx) -> bool:
    """Returns whether the conversation is idle enough to change nodes.

    An ACP agent's session is on its node's disk, so it stays. So does a job, and the chat whose agent may read it.
    """
    if chat.conversation.job_id or chat.rows.running_children():
        return False
    return not (
        chat.rows.turn or chat.conversation.summary or isinstance(chat.settings.agent, Acp) or chat.rows.outbox.first()
    )
