"""What a person sets for themselves: their linked accounts and their time zone."""

from hashlib import sha256

from turnkeeper.core.rows import Message, Person
from turnkeeper.core.text import moment, zone
from turnkeeper.engine.conversation import access
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import memory
from turnkeeper.store.queries import people
from turnkeeper.store.queries.notes import Scope

LINK_S = 600


def link(chat: ConversationTx, message: Message, argument: str) -> str:
    """Linked accounts share notes, history, the time zone and the token cap. Rights stay with each account."""
    if not (chat.conversation.private and message.sender_id):
        return "Send /link in a private chat."
    me, circle = chat.tx.get(Person, message.sender_id), people.linked_accounts(chat.tx, message.sender_id)
    if not argument:
        code = access.new_code(chat.host.random, 12)
        people.set_token(chat.tx, f"link-{me.id}", f"{_digest(code)} {chat.now + LINK_S}")
        others = ", ".join(":".join(people.identity(chat.tx, one.id)) for one in circle if one is not me)
        linked = f"Linked to this account: {others}. /link off parts it from them.\n" if others else ""
        return (
            f"{linked}To share your notes and history with another account of yours, send this from it within "
            f"{LINK_S // 60} minutes. Give it to nobody else.\n\n/link {me.id}-{code}"
        )
    memory.forget_preambles(chat, Scope(people=tuple(one.id for one in circle)))
    if argument.lower() == "off":
        _join([one for one in circle if one is not me])
        me.same_as = None
        return "This account now has only its own notes and history."
    issuer, _, code = argument.partition("-")
    digest, _, until = (people.token(chat.tx, f"link-{issuer}") or "").partition(" ")
    if digest != _digest(code) or float(until) < chat.now:
        return "That code is wrong, used or too old. Send /link from your other account for a new one."
    people.set_token(chat.tx, f"link-{issuer}", None)
    theirs = people.linked_accounts(chat.tx, int(issuer))
    if me in theirs:
        return "Send that code from your other account. It is used up now, so get a new one with /link."
    _join([*theirs, *circle])
    memory.forget_preambles(chat, Scope(people=tuple(one.id for one in theirs)))
    return f"Linked with {theirs[0].name}. Both accounts now share notes and history."


def _join(persons: list[Person]) -> None:
    zone_name = next((person.zone for person in persons if person.zone), "")
    for person in persons:
        person.same_as, person.zone = None if person is persons[0] else persons[0].id, zone_name


def _digest(code: str) -> str:
    return sha256(ascii(code.strip().upper()).encode()).hexdigest()


def timezone(chat: ConversationTx, message: Message, argument: str) -> str:
    assert message.sender_id
    name = message.content.zone
    if argument:
        try:
            name = zone(argument).key
        except ValueError as error:
            return f"That did not work: {error}"
        for person in people.linked_accounts(chat.tx, message.sender_id):
            person.zone = name
    then = "Schedules that exist keep their own." if argument else "Set it as in /timezone Europe/Paris."
    return f"""Your time zone is {name or "the gateway's"}, where it is {moment(chat.now, name)}. {then}"""
