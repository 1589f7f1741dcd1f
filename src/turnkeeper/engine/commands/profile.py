"""/link and /timezone, by which people link their own accounts and set their time zone."""

from hashlib import sha256

from turnkeeper.core.rows import Message, Person
from turnkeeper.core.text import moment
from turnkeeper.engine.commands.declaration import ChatCommand
from turnkeeper.engine.conversation import access
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import memory
from turnkeeper.engine.features.schedules import timing, zones
from turnkeeper.store.queries import people
from turnkeeper.store.queries.notes import Scope

LINK_S = 600


def _link(chat: ConversationTx, message: Message, argument: str) -> str:
    """Links two accounts, which then share notes, history, the time zone and the token cap, but not their rights."""
    if not (chat.conversation.private and message.sender_id):
        return "Send /link in a private chat."
    me, mine = chat.tx.get(Person, message.sender_id), people.linked_accounts(chat.tx, message.sender_id)
    others = [account for account in mine if account is not me]
    if not argument:
        return _issue_code(chat, me, others)
    memory.drop_system_prompts(chat, Scope(people=tuple(account.id for account in mine)))
    if argument.lower() == "off":
        _join(others)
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
    _join([*theirs, *mine])
    zone_name = next((account.zone for account in (*theirs, *mine) if account.zone), "")
    moved = zones.assign(chat, [*theirs, *mine], zone_name) if zone_name else []
    memory.drop_system_prompts(chat, Scope(people=tuple(account.id for account in theirs)))
    linked = f"Linked with {theirs[0].name}. Both accounts now share notes and history."
    return "\n".join([linked, f"The time zone of both is {zone_name}.", *moved]) if moved else linked


LINK = ChatCommand("link", "Link your accounts on several channels", _link, grants_power=bool)


def _timezone(chat: ConversationTx, message: Message, argument: str) -> str:
    assert message.sender_id
    if argument:
        try:
            return zones.set_by_name(chat, message.sender_id, argument)
        except ValueError as error:
            return f"That did not work: {error}"
    if name := chat.tx.get(Person, message.sender_id).zone:
        return f"Your time zone is {name}, where it is {moment(chat.now, name)}."
    name = timing.or_machines(message.content.zone or chat.options.zone)
    used = f"You have set no time zone, so I use {name}, where it is {moment(chat.now, name)}."
    return f"{used} Set it as in /timezone Europe/Paris."


TIMEZONE = ChatCommand("timezone", "Show or set your time zone", _timezone)


def _issue_code(chat: ConversationTx, me: Person, others: list[Person]) -> str:
    code = access.new_code(chat.host.random, 12)
    people.set_token(chat.tx, f"link-{me.id}", f"{_digest(code)} {chat.now + LINK_S}")
    names = ", ".join(":".join(people.identity(chat.tx, account.id)) for account in others)
    linked = f"Linked to this account: {names}. /link off parts it from them.\n" if others else ""
    return (
        f"{linked}To share your notes and history with another account of yours, send this from it within "
        f"{LINK_S // 60} minutes. Give it to nobody else.\n\n/link {me.id}-{code}"
    )


def _join(accounts: list[Person]) -> None:
    """Makes the accounts one person's. The first stands for them all."""
    for account in accounts:
        account.same_as = None if account is accounts[0] else accounts[0].id


def _digest(code: str) -> str:
    return sha256(ascii(code.strip().upper()).encode()).hexdigest()
