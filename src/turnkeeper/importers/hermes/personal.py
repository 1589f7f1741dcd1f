"""Imports what the store keeps for people: who was paired, the allowed commands, and the owner's notes."""

import re
import textwrap
from hashlib import sha256

from turnkeeper.core import limits
from turnkeeper.core.channel import Role
from turnkeeper.core.rows import AllowRule, Memory
from turnkeeper.core.rules import Rule
from turnkeeper.core.text import count, one_line
from turnkeeper.importers.hermes.access import People, Who
from turnkeeper.importers.hermes.report import Report
from turnkeeper.importers.hermes.sessions import find_or_add_person
from turnkeeper.importers.hermes.source import Source
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.maintenance import imported
from turnkeeper.store.queries import notes
from turnkeeper.store.queries.people import allow_rules_of, linked_accounts


def read_memories(source: Source, people: People, report: Report) -> list[str]:
    """Returns Hermes's memories, if there is an owner. Those about the person come first, as not all may fit."""
    found = []
    for name in ("USER", "MEMORY"):
        for part in re.split(r"^\s*§\s*$", source.text(f"memories/{name}.md"), flags=re.MULTILINE):
            if memory := " ".join(report.mask.content(part).split()):
                found.append(memory)
    if found and not people.owner:
        report.leave("The memories", "there is no owner to give them to; name one with --admin")
        return []
    return list(dict.fromkeys(found))


def fit(memories: list[str], room: int, report: Report) -> dict[str, list[str]]:
    """Returns the notes that each memory becomes, as far as there is room. A memory is taken whole or not at all."""
    fitting = {}
    for memory in memories:
        parts = _split(memory)
        if len(parts) <= room:
            fitting[memory] = parts
            room -= len(parts)
        else:
            report.leave(f"The memory {one_line(memory, 70)!r}", f"a person has {limits.NOTES} notes at most")
    if fitting:
        report.carry(f"{count(sum(map(len, fitting.values())), 'note')}, for the owner alone")
    return fitting


def _split(memory: str) -> list[str]:
    if len(memory) <= limits.NOTE_CHARS:
        return [memory]
    return textwrap.wrap(memory, limits.NOTE_CHARS, subsequent_indent="… ", break_on_hyphens=False)


def write_guests(tx: Transaction, people: People, report: Report) -> None:
    for who in people.guests:
        if imported.first_time(tx, _marker("guest", *who)):
            guest = find_or_add_person(tx, who, people.names[who])
            guest.role = guest.role or Role.GUEST
            report.carry(f"{who}, as a guest")


def write_allow_rules(tx: Transaction, people: People, rules: list[Rule], report: Report) -> None:
    """Gives every admin those rules."""
    for who in people.admins:
        admin = find_or_add_person(tx, who, people.names[who])
        for rule in rules:
            has_it = any(existing.rule == rule for existing in allow_rules_of(tx, admin.id))
            if imported.first_time(tx, _marker("permit", *who, str(rule))) and not has_it:
                tx.add(AllowRule(person_id=admin.id, rule=rule))
                report.carry(f"The allowed command {str(rule)!r}, for {who}")


def write_notes(tx: Transaction, owner: Who, memories: list[str], now: float, report: Report) -> None:
    """Saves the memories that no earlier run has imported as the owner's notes."""
    person = find_or_add_person(tx, owner)
    existing = notes.of(tx, notes.Scope(people=tuple(one.id for one in linked_accounts(tx, person.id))))
    new = [memory for memory in memories if not imported.recall(tx, _marker("memory", memory))]
    for memory, parts in fit(new, limits.NOTES - len(existing), report).items():
        imported.mark(tx, _marker("memory", memory), True)
        for text in parts:
            tx.add(Memory(person_id=person.id, conversation_id=None, text=text, saved_at=now))


def _marker(kind: str, *parts: str) -> str:
    """Returns the name of a thing's marker. It is a digest, so that it keeps nothing of what is erased later."""
    return f"hermes:{kind}:{sha256(repr(parts).encode()).hexdigest()[:32]}"
