"""What the store keeps for people: who was paired, the allowed commands, and the owner's notes."""

import re
import textwrap
from hashlib import sha256

from turnkeeper.core import limits
from turnkeeper.core.channel import Role
from turnkeeper.core.rows import AllowRule, Memory
from turnkeeper.core.rules import Rule
from turnkeeper.core.text import count, one_line
from turnkeeper.importers.hermes.access import People
from turnkeeper.importers.hermes.report import Report
from turnkeeper.importers.hermes.sessions import person
from turnkeeper.importers.hermes.source import Source
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.maintenance import imported
from turnkeeper.store.queries import notes
from turnkeeper.store.queries.people import allow_rules_of, linked_accounts


def memories(source: Source, people: People, report: Report) -> list[str]:
    """Those about the person come first, in case not all fit."""
    texts = (source.text(f"memories/{name}.md") for name in ("USER", "MEMORY"))
    parts = (part for text in texts for part in re.split(r"^\s*§\s*$", text, flags=re.MULTILINE))
    found = list(dict.fromkeys(filter(None, (" ".join(report.mask.content(part).split()) for part in parts))))
    if found and not people.owner:
        report.leave("The memories", "there is no owner to give them to; name one with --admin")
    return found if people.owner else []


def fit(entries: list[str], room: int, report: Report) -> dict[str, list[str]]:
    """Each as its notes, whole or not at all."""
    fitting = {}
    for entry in entries:
        parts = [entry] if len(entry) <= limits.NOTE_CHARS else _split(entry)
        if len(parts) <= room:
            fitting[entry], room = parts, room - len(parts)
        else:
            report.leave(f"The memory {one_line(entry, 70)!r}", f"a person has {limits.NOTES} notes at most")
    if fitting:
        report.carry(f"{count(sum(map(len, fitting.values())), 'note')}, for the owner alone")
    return fitting


def _split(entry: str) -> list[str]:
    return textwrap.wrap(entry, limits.NOTE_CHARS, subsequent_indent="… ", break_on_hyphens=False)


def write(tx: Transaction, people: People, rules: list[Rule], entries: list[str], now: float, report: Report) -> None:
    for who in people.guests:
        if imported.first_time(tx, _name("guest", *who)):
            guest = person(tx, *who, people.names[who])
            guest.role = guest.role or Role.GUEST
            report.carry(f"{':'.join(who)}, as a guest")
    for who in people.admins:
        admin = person(tx, *who, people.names[who])
        for rule in rules:
            had = any(permit.rule == rule for permit in allow_rules_of(tx, admin.id))
            if imported.first_time(tx, _name("permit", *who, str(rule))) and not had:
                tx.add(AllowRule(person_id=admin.id, rule=rule))
                report.carry(f"The allowed command {str(rule)!r}, for {':'.join(who)}")
    if people.owner:
        owner = person(tx, *people.owner, "")
        known = notes.of(tx, notes.Scope(people=tuple(one.id for one in linked_accounts(tx, owner.id))))
        new = [entry for entry in entries if not imported.recall(tx, _name("memory", entry))]
        for entry, parts in fit(new, limits.NOTES - len(known), report).items():
            imported.mark(tx, _name("memory", entry), True)
            for text in parts:
                tx.add(Memory(person_id=owner.id, conversation_id=None, text=text, saved_at=now))


def _name(kind: str, *parts: str) -> str:
    """A digest, so that it keeps nothing of what is erased later."""
    return f"hermes:{kind}:{sha256(repr(parts).encode()).hexdigest()[:32]}"
