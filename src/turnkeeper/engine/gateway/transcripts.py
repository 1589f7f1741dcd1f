"""The part of the gateway that serves one web chat's transcript. It is `Gateway.transcripts`."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from turnkeeper.core.agent import Rights
from turnkeeper.core.channel import Address, Incoming
from turnkeeper.core.turn_agent import Acp, TurnAgent
from turnkeeper.engine.conversation import access, titles
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import branching
from turnkeeper.engine.features.branching import CannotBranch
from turnkeeper.engine.inbound import admission
from turnkeeper.engine.runtime.node import Node
from turnkeeper.engine.views import event_details, feed, lookup, tool_calls
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import branches, conversations, stored_files


@dataclass(frozen=True)
class _Files:
    """The files of a branch's copied messages, which its agent needs under their new names."""

    agent: TurnAgent
    rights: Rights
    paths: list[str]


class Transcripts:
    """Shows more of a web chat than its events do, and branches it. A name that leads to nothing raises `NotFound`."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._run = node.store.submit

    async def details(self, address: Address, events: Sequence[feed.Event]) -> dict[int, event_details.Details]:
        """Returns what the page shows with those events, by their numbers. Most have nothing."""
        wanted = [event for event in events if event_details.has_any(event)]
        if not wanted:
            return {}
        return await self._run(lambda tx: event_details.of(lookup.chat(tx, address, self._node.now()), wanted))

    async def tool_calls(self, address: Address, turn_id: int) -> tool_calls.Calls:
        """Returns a turn's calls with their arguments and results, and with secrets masked."""
        stored = await self._run(lambda tx: tool_calls.read(lookup.chat(tx, address, self._node.now()), turn_id))
        options = self._node.options
        return await asyncio.to_thread(tool_calls.shown, stored, options.tools, options.mask)

    async def branch(self, address: Address, message_id: str, first: Incoming, text: str | None) -> None:
        """Starts a new chat from what came before a message, and sends it that message with `text`, or else as it was.

        `first` gives the new chat's address, and that message's id, sender and zone. The same call again finishes what
        is left, and adds nothing. Raises `CannotBranch`.
        """
        files = await self._run(partial(self._copy, address, message_id, first, text))
        await self._give_to_agent(files)
        await self._node.commit(partial(self._send, address, message_id, first, text))

    def _copy(self, address: Address, message_id: str, first: Incoming, text: str | None, tx: Transaction) -> _Files:
        node = self._node
        source, message = lookup.message(tx, address, message_id, node.now())
        branching.check(message)
        branching.files_of(source, message)  # so that a missing one leaves no empty branch behind
        if taken := conversations.find(tx, first.address):
            departure = branches.departure(tx, source.id, first.address.chat)
            if departure is None or departure.message != message.number or taken.deletion:
                raise CannotBranch(f"There is a chat named {first.address.chat} already.")
            branch = node.open(tx, taken)
        else:
            branch = node.open(tx, conversations.find_or_add(tx, first.address))
            admission.belongs(branch, first, access.identify(tx, node.options, first))
            branching.copy(source, message, branch, first)
            branch.conversation.active_at = branch.now
            if branch.conversation.last_message or text is None:  # or else it opens with other words
                branch.conversation.title = titles.for_branch(source)
        # Once the branch has begun, its agent may have changed them.
        paths = [] if conversations.is_stored(tx, first.key) else branches.received_paths(tx, branch.id)
        rights = Rights(folder=branch.settings.folder, belongs_to=branch.rows.session.belongs_to)
        if missing := branch.settings.missing_agent:
            raise CannotBranch(missing)
        return _Files(branch.settings.agent, rights, paths)

    async def _give_to_agent(self, files: _Files) -> None:
        agents = self._node.agents
        for path in files.paths:
            if (data := await self._run(partial(stored_files.get, path=path))) is None:
                continue  # it has been pruned meanwhile
            agent = await agents.acp() if isinstance(files.agent, Acp) else agents.builtin(files.agent.name)
            try:
                await agent.keep(path, data, files.rights)
            except OSError as error:
                raise CannotBranch(f"The file {path} could not be saved for the agent: {error}.") from error

    def _send(
        self, address: Address, message_id: str, first: Incoming, text: str | None, tx: Transaction
    ) -> tuple[ConversationTx | None, None]:
        source, message = lookup.message(tx, address, message_id, self._node.now())
        incoming = replace(first, content=branching.sent_again(message, text, first.content.zone))
        return admission.admit(self._node, tx, incoming, branching.files_of(source, message)), None
