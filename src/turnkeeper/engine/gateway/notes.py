"""The part of the running gateway that shows and changes everyone's notes."""

from turnkeeper.core import limits
from turnkeeper.core.rows import Memory
from turnkeeper.engine.features import memory
from turnkeeper.engine.gateway.conflict import Conflict
from turnkeeper.engine.runtime.node import Node
from turnkeeper.engine.views import notes as view
from turnkeeper.engine.views.lookup import NotFound
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import notes


class Notes:
    """A change holds from each chat's next turn. One that cannot be made raises `Conflict`."""

    def __init__(self, node: Node) -> None:
        self._node = node

    async def of(self, agent: str, owner: view.Owner | None) -> view.Notebook:
        """Returns what that built-in agent has noted about someone. The first who has notes stands in for None."""
        return await self._node.store.submit(lambda tx: view.notebook(tx, self._node.options, agent, owner))

    async def add(self, agent: str, owner: view.Owner, text: str) -> None:
        if agent not in self._node.options.builtins:
            raise NotFound(f"There is no built-in agent {agent}.", "agent")

        def store(tx: Transaction) -> None:
            whose = view.scope(tx, agent, owner)
            known = notes.of(tx, whose)
            if len(known) >= limits.NOTES:
                raise Conflict(f"There are {limits.NOTES} notes already. Delete one first.")
            memory.store(tx, whose, owner.id, self._valid(text, known), self._node.now(), outside=False)
            notes.drop_system_prompts(tx, whose)

        await self._node.store.submit(store)

    async def edit(self, number: int, text: str) -> None:
        def store(tx: Transaction) -> None:
            note, whose = view.numbered(tx, number)
            note.text = self._valid(text, [one for one in notes.of(tx, whose) if one is not note])
            note.saved_at = self._node.now()
            memory.forget(tx, [], whose)  # its old words must not come back either

        await self._node.store.submit(store)

    async def delete(self, number: int) -> None:
        def erase(tx: Transaction) -> None:
            note, whose = view.numbered(tx, number)
            memory.forget(tx, [note], whose)

        await self._node.store.submit(erase)

    def _valid(self, text: str, others: list[Memory]) -> str:
        text = memory.cleaned(self._node.options, text)
        if not 0 < len(text) <= limits.NOTE_CHARS:
            raise Conflict(f"A note needs a text, of {limits.NOTE_CHARS} characters at most.")
        if any(note.text == text for note in others):
            raise Conflict("That is noted already.")
        return text
