"""Who may talk to the agent, and what they have allowed for good. `People` is that part of the running gateway."""

from collections.abc import Callable

from turnkeeper.core.channel import Role
from turnkeeper.core.errors import SetupError
from turnkeeper.core.rows import Person
from turnkeeper.engine.conversation import access
from turnkeeper.engine.features import tool_gate
from turnkeeper.engine.features.jobs import overseeing
from turnkeeper.engine.gateway.conflict import Conflict
from turnkeeper.engine.runtime.node import Node
from turnkeeper.engine.views import members
from turnkeeper.engine.views.lookup import NotFound
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import jobs, people


def shut_out(tx: Transaction, who: str, now: float) -> str:
    """Shuts out the person with that id or pending code, and has their jobs stopped. Returns their name."""
    revoked = access.revoke(tx, who, now)
    for job in jobs.running_for(tx, revoked.id) if isinstance(revoked, Person) else ():
        overseeing.ask_to_stop(tx, job, now)
    return revoked.name


class People:
    """A change returns the words that announce it."""

    def __init__(self, node: Node) -> None:
        self._node = node

    async def all(self) -> members.Membership:
        node = self._node
        return await node.store.submit(lambda tx: members.membership(tx, node.options, node.now()))

    async def let_in(self, code: str) -> str:
        return await self._decide(lambda tx: f"{access.approve(tx, code, self._node.now()).name} is now a guest.")

    async def refuse(self, code: str) -> str:
        return await self._decide(lambda tx: f"{shut_out(tx, code, self._node.now())} is refused, and can ask again.")

    async def _decide(self, decision: Callable[[Transaction], str]) -> str:
        def decide(tx: Transaction) -> str:
            try:
                return decision(tx)
            except SetupError:  # its words are for a terminal
                raise Conflict("That request is no longer open. It has been decided, or has expired.") from None

        return await self._node.store.submit(decide)

    async def shut_out(self, person_id: int) -> str:
        def revoke(tx: Transaction) -> str:
            self._let_in_by_code(tx, person_id)
            return f"{shut_out(tx, ':'.join(people.identity(tx, person_id)), self._node.now())} is shut out."

        return await self._node.store.submit(revoke)

    async def set_role(self, person_id: int, role: Role) -> str:
        """Gives someone who was let in by a code that role, from their next message. An admin's jobs end with it."""

        def change(tx: Transaction) -> str:
            person = self._let_in_by_code(tx, person_id)
            person.role = role
            for job in jobs.running_for(tx, person_id) if role is Role.GUEST else ():
                if job.role is Role.ADMIN:
                    overseeing.ask_to_stop(tx, job, self._node.now())
            return f"{person.name} is now {'an admin' if role is Role.ADMIN else 'a guest'}."

        return await self._node.store.submit(change)

    def _let_in_by_code(self, tx: Transaction, person_id: int) -> Person:
        if (person := people.numbered(tx, person_id)) is None:
            raise NotFound(f"There is no person {person_id}.", "id")
        if people.identity(tx, person_id) in self._node.options.roles:
            raise Conflict(f"The settings give {person.name} their role. Change it there.")
        if person.role is None:
            raise Conflict(f"{person.name} was not let in by a code, or has been shut out.")
        return person

    async def revoke_rule(self, number: int) -> str:
        def revoke(tx: Transaction) -> str:
            if not (chosen := [one for one in people.allow_rules_of(tx, None) if one.id == number]):
                raise NotFound("That is no longer allowed.", "id")
            return tool_gate.revoke(tx, chosen)

        return await self._node.store.submit(revoke)
