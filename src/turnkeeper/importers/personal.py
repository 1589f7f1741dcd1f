"""Imports what the store keeps for people: who was paired, the allowed commands, and the owner's notes."""

import textwrap
from collections.abc import Iterable
from hashlib import sha256

from turnkeeper.core import limits
from turnkeeper.core.channel import Role
from turnkeeper.core.rows import AllowRule, Memory
from turnkeeper.core.rules import Rule
from turnkeeper.core.text import count, one_line
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.importers.destinations import find_or_add_person
from turnkeeper.importers.people import People, Who
from turnkeeper.importers.report import Report
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.maintenance import imported
from turnkeeper.store.queries import notes
from turnkeeper.store.queries.people import allow_rules_of, linked_accounts

MEMORIES_NAMED = 20  # of those that do not fit; the report counts the rest


def memories(texts: Iterable[str], people: People, report: Report) -> list[str]:
    """Returns those texts as memories, each on one line and without keys, if there is an owner to give them to."""
    found = [memory for text in texts if (memory := " ".join(report.mask.content(text).split()))]
    if found and not people.owner:
        report.leave("The memories", "there is no owner to give them to; name one with --admin")
        return []
    return list(dict.fromkeys(found))


def fit(agent: str, memories: list[str], room: int, report: Report) -> dict[str, list[str]]:
    """Returns the notes that each memory becomes, as far as there is room. A memory is taken whole or not at all."""
    fitting = {}
    for memory in memories:
        parts = _split(memory)
        if len(parts) <= room:
            fitting[memory] = parts
            room -= len(parts)
    left = [f"The memory {one_line(memory, 70)!r}" for memory in memories if memory not in fitting]
    if left[MEMORIES_NAMED:]:
        left[MEMORIES_NAMED:] = [f"{len(left) - MEMORIES_NAMED} more after those"]
    for what in left:
        report.leave(what, f"a person has {limits.NOTES} notes at most")
    if fitting:
        whose = "" if agent == BUILTIN else f", with the agent {agent}"
        report.carry(f"{count(sum(map(len, fitting.values())), 'note')}, for the owner alone{whose}")
    return fitting


def _split(memory: str) -> list[str]:
    if len(memory) <= limits.NOTE_CHARS:
        return [memory]
    return textwrap.wrap(memory, limits.NOTE_CHARS, subsequent_indent="… ", break_on_hyphens=False)


def write_guests(tx: Transaction, program: str, people: People, report: Report) -> None:
    for who in people.guests:
        if imported.first_time(tx, _marker(program, "guest", *who)):
            guest = find_or_add_person(tx, who, people.names[who])
            guest.role = guest.role or Role.GUEST
            report.carry(f"{who}, as a guest")


def write_allow_rules(tx: Transaction, program: str, people: People, rules: list[Rule], report: Report) -> None:
    """Gives every admin those rules."""
    for who in people.admins:
        admin = find_or_add_person(tx, who, people.names[who])
        for rule in rules:
            has_it = any(existing.rule == rule for existing in allow_rules_of(tx, admin.id))
            if imported.first_time(tx, _marker(program, "permit", *who, str(rule))) and not has_it:
                tx.add(AllowRule(person_id=admin.id, rule=rule))
                report.carry(f"The allowed command {str(rule)!r}, for {who}")


def write_notes(
    tx: Transaction, program: str, owner: Who, agent: str, memories: list[str], now: float, report: Report
) -> None:
    """Saves the memories that no earlier run has imported as the owner's notes."""
    person = find_or_add_person(tx, owner)
    accounts = tuple(one.id for one in linked_accounts(tx, person.id))
    existing = notes.of(tx, notes.Scope(people=accounts, belongs_to=agent))
    kind = "memory" if agent == BUILTIN else f"memory:{agent}"
    new = [memory for memory in memories if not imported.recall(tx, _marker(program, kind, memory))]
    for memory, parts in fit(agent, new, limits.NOTES - len(existing), report).items():
        imported.mark(tx, _marker(program, kind, memory), True)
        for text in parts:
            tx.add(Memory(person_id=person.id, conversation_id=None, text=text, saved_at=now, belongs_to=agent))


def _marker(program: str, kind: str, *parts: str) -> str:
    """Returns the name of a thing's marker. It is a digest, so that it keeps nothing of what is erased later."""
    return f"{program.lower()}:{kind}:{sha256(repr(parts).encode()).hexdigest()[:32]}"
