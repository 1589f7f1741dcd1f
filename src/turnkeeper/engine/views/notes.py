"""Shows whom an agent can keep notes about, and what it has noted."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from turnkeeper.core import limits
from turnkeeper.core.rows import Memory
from turnkeeper.engine.conversation.options import Options
from turnkeeper.engine.views.lookup import NotFound
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import browse, notes, people
from turnkeeper.store.queries.notes import Scope


@dataclass(frozen=True)
class Owner:
    """Whom notes are about: a person by the id of any of their accounts, or a group by any of its conversations."""

    kind: Literal["person", "group"]
    id: int


@dataclass(frozen=True)
class ListedOwner:
    owner: Owner
    name: str  # of a group, its id on the platform
    channels: list[str]
    notes: int


@dataclass(frozen=True)
class Note:
    id: int
    text: str
    saved_at: float


@dataclass(frozen=True)
class Notebook:
    agents: list[str]  # including any that is no longer set up, and has left notes
    owners: list[ListedOwner]  # those who have notes come first
    owner: Owner | None  # of the notes here; None if nobody has written yet
    notes: list[Note]
    note_chars: int = limits.NOTE_CHARS


def notebook(tx: Transaction, options: Options, agent: str, owner: Owner | None) -> Notebook:
    agents = list(dict.fromkeys([*options.builtins, *notes.keepers(tx)]))
    owners = sorted(_owners(tx, agent), key=lambda one: not one.notes)
    owner = owner or next((one.owner for one in owners), None)
    found = notes.of(tx, scope(tx, agent, owner)) if owner else []
    return Notebook(agents, owners, owner, [Note(one.id, one.text, one.saved_at) for one in found])


def _owners(tx: Transaction, agent: str) -> list[ListedOwner]:
    """Lists each person once, however many accounts they have linked, and each group once, with all of its topics."""
    of_people, of_groups = notes.counts(tx, agent)
    names: dict[Owner, str] = {}
    channels: dict[Owner, list[str]] = {}
    counts: Counter[Owner] = Counter()
    for channel, _, person in people.everyone(tx):
        owner = Owner("person", person.same_as or person.id)
        names.setdefault(owner, person.name)
        channels.setdefault(owner, []).append(channel)
        counts[owner] += of_people.get(person.id, 0)
    groups: dict[tuple[str, str, str], Owner] = {}
    for conversation_id, channel, account, chat in notes.group_conversations(tx):
        owner = groups.setdefault((channel, account, chat), Owner("group", conversation_id))
        names[owner], channels[owner] = chat, [channel]
        counts[owner] += of_groups.get(conversation_id, 0)
    return [ListedOwner(owner, name, channels[owner], counts[owner]) for owner, name in names.items()]


def scope(tx: Transaction, agent: str, owner: Owner) -> Scope:
    if owner.kind == "person" and people.numbered(tx, owner.id):
        return Scope(people=tuple(one.id for one in people.linked_accounts(tx, owner.id)), belongs_to=agent)
    if owner.kind == "group" and (group := browse.conversation(tx, owner.id)) and not group.job_id:
        return Scope(conversations=tuple(one.id for one in notes.conversations_of_chat(tx, group)), belongs_to=agent)
    raise NotFound(f"There is no {owner.kind} {owner.id}.", "owner")


def numbered(tx: Transaction, number: int) -> tuple[Memory, Scope]:
    """Returns the note with that number, and whose it is."""
    if (note := notes.numbered(tx, number)) is None:
        raise NotFound(f"There is no note {number}.", "id")
    owner = Owner("person", note.person_id) if note.person_id else Owner("group", note.conversation_id or 0)
    return note, scope(tx, note.belongs_to, owner)
