"""Decides who may talk to the agent. Nobody may until they are let in."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from hmac import compare_digest
from random import Random

from turnkeeper.core import channel_names, limits
from turnkeeper.core.channel import Chunk, Incoming, Role
from turnkeeper.core.chat_settings import ChatSettings
from turnkeeper.core.errors import SetupError
from turnkeeper.core.rows import DeliveryKind, Pairing, Person
from turnkeeper.core.states import State
from turnkeeper.core.text import one_line
from turnkeeper.engine.conversation import moved_chats
from turnkeeper.engine.conversation.options import Options
from turnkeeper.engine.conversation.pairing import TURNED_AWAY, close
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import conversations, people
from turnkeeper.store.queries.outbox import Outbox

_FIRST_ADMIN = "first-admin"
_LETTERS = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"  # none that look alike


@dataclass(frozen=True)
class Sender:
    person: Person
    role: Role


def identify(tx: Transaction, options: Options, incoming: Incoming) -> Sender | None:
    """Returns the message's sender with their role, or None for a stranger.

    The settings are asked each time, so taking someone off a list shuts them out.
    """
    person = people.find(tx, incoming.address.channel, incoming.sender_id)
    listed = None if incoming.anonymous else options.roles.get((incoming.address.channel, incoming.sender_id))
    role = listed or (person.role if person else None) or incoming.role
    if role is None and moved_chats.settings_of(tx, options.chats, incoming.address).open:
        role = Role.GUEST
    person = person or (_add(tx, incoming) if role else None)
    if person and person.name == incoming.sender_id:  # something was pushed to them before they had written
        person.name = one_line(incoming.sender_name, 64)
    if person and (incoming.role or (incoming.addressed and not incoming.private)):  # roles are not seen in private
        person.vouched = incoming.role
    return Sender(person, role) if person and role else None


def role_now(tx: Transaction, options: Options, person: Person, place: ChatSettings | None = None) -> Role | None:
    """Returns the role that a person has now, for what is done in their name while they are away."""
    return (
        options.roles.get(people.identity(tx, person.id))
        or person.role
        or person.vouched
        or (Role.GUEST if place and place.open else None)
    )


def without_admin(tx: Transaction, roles: Mapping[tuple[str, str], Role], channels: Iterable[str]) -> list[str]:
    """Returns those of the channels that need an admin and have none.

    A further account, such as "telegram-shop", needs none once another bot has one. It is often made for other people,
    and an invitation to become its admin would hand them the whole gateway.
    """
    listed = {channel for (channel, _), role in roles.items() if role is Role.ADMIN}
    has_admin = {channel: channel in listed or people.has_admin(tx, channel) for channel in channels}
    lacking = [channel for channel, has_one in has_admin.items() if not has_one]
    if any(has_admin.values()):
        return [channel for channel in lacking if not channel_names.is_further_account(channel)]
    return lacking


def first_admin_code(
    tx: Transaction, roles: Mapping[tuple[str, str], Role], channels: Iterable[str], random: Random
) -> str | None:
    """Returns the one-time code that makes an admin, for as long as one of those channels needs one."""
    needed = without_admin(tx, roles, channels)
    code = (people.token(tx, _FIRST_ADMIN) or new_code(random, 12)) if needed else None
    people.set_token(tx, _FIRST_ADMIN, code)
    return code


def claims_admin(tx: Transaction, incoming: Incoming) -> bool:
    """Makes the sender an admin if the message is the one-time code, typed or sent by a /start link."""
    code = people.token(tx, _FIRST_ADMIN)
    offered = _as_code(incoming.content.text.removeprefix("/start"))
    if not code or incoming.anonymous or not offered.isascii() or not compare_digest(code, offered):
        return False
    person = people.find(tx, incoming.address.channel, incoming.sender_id) or _add(tx, incoming)
    person.role = Role.ADMIN
    people.set_token(tx, _FIRST_ADMIN, None)
    return True


def may_request_pairing(tx: Transaction, incoming: Incoming, now: float) -> bool:
    if not incoming.private:
        return False
    # They are counted by channel, so that the strangers of one account keep nobody from asking on another.
    pending = {one.platform_id for one in people.pending_pairings(tx, now) if one.channel == incoming.address.channel}
    return len(pending) < limits.PAIRINGS and incoming.sender_id not in pending


def request_pairing(chat: ConversationTx, incoming: Incoming, random: Random) -> Pairing:
    """Stores a stranger's request to be let in, and tells them its code."""
    pairing = Pairing(
        code=new_code(random, 8),
        channel=incoming.address.channel,
        platform_id=incoming.sender_id,
        name=one_line(incoming.sender_name, 64),
        conversation_id=chat.id,
        expires_at=chat.now + limits.PAIRING_S,
    )
    chat.tx.add(pairing)
    chat.say(
        f"This bot is private, so your message was not read. Your id is {incoming.sender_id}. "
        f"Its owner can let you in within the hour with:\n\nturnkeeper pair approve {pairing.code}"
    )
    return pairing


def pending(tx: Transaction, code: str, now: float) -> Pairing | None:
    """Returns the open request with that code. Nobody else can decide it until this transaction has ended."""

    def find() -> Pairing | None:
        return next((one for one in people.pending_pairings(tx, now) if one.code == _as_code(code)), None)

    if (found := find()) is None:
        return None
    conversations.lock(tx, found.conversation_id)
    return find()  # another node may have decided it while we waited for the lock


def approve(tx: Transaction, code: str, now: float) -> Pairing:
    """Lets in, as a guest, the stranger who was given that code."""
    pairing = pending(tx, code, now)
    if pairing is None:
        raise SetupError(f"No request has the code {code}; codes last an hour. See `turnkeeper pair list`.")
    identity = pairing.channel, pairing.platform_id
    person = people.find(tx, *identity) or people.add(tx, *identity, pairing.name)
    person.role = person.role or Role.GUEST
    close(tx, pairing, now, "Let in as a guest")
    welcome = Chunk("You have been let in. Please send your message again.")
    Outbox(tx, conversations.lock(tx, pairing.conversation_id), now).add(DeliveryKind.NOTICE, welcome)
    return pairing


def revoke(tx: Transaction, who: str, now: float) -> Person | Pairing:
    """Shuts out the person with that id, or drops the request with that code. Returns whichever it was."""
    requests, granted = people.pending_pairings(tx, now), people.granted(tx)
    known = {*((one.channel, one.platform_id) for one in requests), *((channel, id_) for channel, id_, _ in granted)}
    if len(meant := sorted(f"{channel}:{id_}" for channel, id_ in known if id_ == who)) > 1:
        raise SetupError(f"{who} could be any of {', '.join(meant)}. Name one of those.")
    for pairing in requests:
        if who in (pairing.platform_id, f"{pairing.channel}:{pairing.platform_id}") or _as_code(who) == pairing.code:
            close(tx, pairing, now, TURNED_AWAY)
            return pairing
    for channel, platform_id, person in granted:
        if who in (platform_id, f"{channel}:{platform_id}"):
            person.role = None
            for message in people.unsettled_from(tx, person):
                rows = conversations.ConversationRows(tx, conversations.lock(tx, message.conversation_id), now)
                rows.move(message, State.REFUSED, "its sender's access was revoked")
            return person
    raise SetupError(
        f"Nobody was let in as {who}. Use an id from `turnkeeper pair list`; those in the settings are removed there."
    )


def _add(tx: Transaction, incoming: Incoming) -> Person:
    return people.add(tx, incoming.address.channel, incoming.sender_id, one_line(incoming.sender_name, 64))


def new_code(random: Random, length: int) -> str:
    return "".join(random.choices(_LETTERS, k=length))


def _as_code(typed: str) -> str:
    return typed.strip().upper()
