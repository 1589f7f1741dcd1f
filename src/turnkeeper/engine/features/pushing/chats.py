"""Finds the chat or the person that a name stands for. The answer never depends on who wrote last."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from turnkeeper.core.channel import LOCAL_CHANNELS, Address, Channel, Role
from turnkeeper.core.channel_abilities import ChatIdIsUserId, HasOneUser, OnlyReplies
from turnkeeper.core.push import CHAT_NAME, ME, NoSuchChat, PushRefused, chat_and_thread
from turnkeeper.core.rows import Conversation, Person
from turnkeeper.core.text import one_line
from turnkeeper.engine.conversation import access
from turnkeeper.engine.conversation.options import Options
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import conversations, notes, people, pushes

CHOICES = 12  # that an error lists
WITHOUT_A_BOT = "web:me"  # what "me" stands for then


def name_of(address: Address) -> str:
    """Returns the chat's name as the settings write it."""
    return ":".join(filter(None, (address.channel, address.chat, address.thread)))


class Account(NamedTuple):
    """A person, as one channel knows them."""

    channel: str
    user_id: str


@dataclass(frozen=True)
class Place:
    """A chat that can be written to. It may have no conversation yet."""

    address: Address
    reader: Account | None  # the one person who reads it; None if others may


class Directory:
    """The chats that the settings and the store know of, inside one transaction."""

    def __init__(self, tx: Transaction, options: Options, channels: Iterable[Channel]) -> None:
        self.tx, self.options = tx, options
        self.channels = {channel.name: channel for channel in channels if not isinstance(channel, OnlyReplies)}

    # Chats.

    def find(self, name: str) -> Place:
        """Returns the chat of that name, and changes nothing. Raises `NoSuchChat`, which lists the choices."""
        name = name.strip()
        if name.lower() == ME:
            name = self._me()
        channel_name, _, rest = name.partition(":")
        channel_name, (chat, thread) = channel_name.lower(), chat_and_thread(rest)
        if not re.fullmatch(CHAT_NAME, f"{channel_name}:{rest}", re.ASCII) or len(name) > 200:
            raise self._no_chat(f'"{one_line(name, 60)}" is not the name of a chat.')
        if (channel := self.channels.get(channel_name)) is None:
            raise self._no_chat(f"Nothing can be sent to {name}, since {channel_name} is not set up for that.")
        if (place := self._place(channel, chat)) and not (thread and isinstance(channel, HasOneUser)):
            return replace(place, address=replace(place.address, thread=thread))
        if self.role_of(Account(channel_name, chat)):
            raise self._no_chat(f"{name} has to write to the bot in private once, before it can write to them.")
        raise self._no_chat(f"There is no chat {name}: nobody there has written to the bot, and no setting names it.")

    def open(self, place: Place) -> Conversation:
        """Locks and returns the place's conversation, which is added if nobody has written there yet."""
        conversation = conversations.find_or_add(self.tx, place.address)
        if place.reader:
            conversation.private = True
            conversation.person_id = conversation.person_id or self.person(place.reader).id
        elif not conversation.last_message:  # a group's new topic is as personal as the rest of the group
            conversation.person_id = notes.conversations_of_chat(self.tx, conversation)[0].person_id
        return conversation

    def _place(self, channel: Channel, chat: str) -> Place | None:
        """Returns the chat with that id, or else the private chat of the person with that id."""
        address = Address(channel.name, channel.account, chat)
        name = name_of(address)
        is_named = any(one == name or one.startswith(f"{name}:") for one in self._named())
        known = notes.conversations_of_chat(self.tx, address)
        if isinstance(channel, HasOneUser):
            exists = known or is_named or name == WITHOUT_A_BOT
            return Place(address, Account(channel.name, channel.user_id)) if exists else None
        if private := next((one for one in known if one.private), None):
            identity = people.identity(self.tx, private.person_id) if private.person_id else (channel.name, chat)
            return Place(address, Account(*identity)) if self.role_of(Account(*identity)) else None
        if self.role_of(Account(channel.name, chat)) and not known:
            return self._private_chat(channel, chat)
        return Place(address, None) if known or is_named else None

    def _private_chat(self, channel: Channel, user_id: str) -> Place | None:
        if isinstance(channel, ChatIdIsUserId):
            return Place(Address(channel.name, channel.account, user_id), Account(channel.name, user_id))
        person = people.find(self.tx, channel.name, user_id)
        theirs = pushes.private_chats(self.tx, [person.id]) if person else []
        first = min((one for one in theirs if one.account == channel.account), key=lambda one: one.id, default=None)
        return Place(replace(first.address, thread=""), Account(channel.name, user_id)) if first else None

    def _named(self) -> set[str]:
        return {*self.options.chats.own, *self.options.named_chats, self.options.my_chat} - {""}

    def _me(self) -> str:
        """Returns the name that "me" stands for: the one in the settings, or else that of the only admin on a bot."""
        if self.options.my_chat:
            return self.options.my_chat
        admins = self._admins()
        # A further account does not change whom "me" stands for.
        further = self.options.chats.account_agents
        admins = [name for name in admins if name.partition(":")[0] not in further] or admins
        if len(admins) == 1:
            return admins[0]
        if admins:
            choices = ", ".join(admins[:CHOICES])
            raise NoSuchChat(f'"me" could be any of {choices}. Name one, or set TURNKEEPER_MY_CHAT to it.', "chat")
        # A command that cron runs may lack the bot's token, and must not then write to the page instead.
        if self.channels.keys() <= set(LOCAL_CHANNELS) and not pushes.has_chats_outside(self.tx, LOCAL_CHANNELS):
            return WITHOUT_A_BOT
        raise self._no_chat('"me" is nobody, since no bot that is set up has an admin. Set TURNKEEPER_MY_CHAT.')

    def _admins(self) -> list[str]:
        let_in = {*self.options.roles, *((channel, user_id) for channel, user_id, _ in people.granted(self.tx))}
        return sorted(
            f"{channel}:{user_id}"
            for channel, user_id in let_in
            if channel in self.channels and self.role_of(Account(channel, user_id)) is Role.ADMIN
        )

    def _no_chat(self, cause: str) -> NoSuchChat:
        latest = (one.address for one in pushes.latest_chats(self.tx, self.channels, 5 * CHOICES))
        names = [*self._admins(), *sorted(self._named()), *(name_of(replace(one, thread="")) for one in latest)]
        usable = [name for name in dict.fromkeys(names) if self._exists(name)][:CHOICES]
        choices = f"The choices include {', '.join(usable)}." if usable else "There is no chat to choose yet."
        return NoSuchChat(f"{cause} {choices}", "chat")

    def _exists(self, name: str) -> bool:
        channel, _, rest = name.partition(":")
        return channel in self.channels and self._place(self.channels[channel], chat_and_thread(rest)[0]) is not None

    # People.

    def account_for_run(self, place: Place, name: str) -> Account:
        """Returns the account of that name. Without one, it is a private chat's own, and in a group that of "me"."""
        if name:
            channel, _, user_id = name.strip().partition(":")
            if not self.role_of(account := Account(channel.lower(), user_id)):
                raise PushRefused(f"Nobody is let in as {one_line(name, 60)}. Write it like telegram:1001.", "person")
            return account
        with suppress(NoSuchChat):
            if reader := place.reader or self.find(ME).reader:
                return reader
        raise PushRefused("A run in a group must name the person whom it is for, like telegram:1001.", "person")

    def role_of(self, account: Account) -> Role | None:
        if isinstance(channel := self.channels.get(account.channel), HasOneUser):
            return Role.ADMIN if account.user_id == channel.user_id else None
        person = people.find(self.tx, *account)
        return access.role_now(self.tx, self.options, person) if person else self.options.roles.get(account)

    def is_one_person(self, account: Account, other: Account) -> bool:
        """Returns whether the accounts are the same, or have been linked."""
        one, two = people.find(self.tx, *account), people.find(self.tx, *other)
        return account == other or bool(one and two and (one.same_as or one.id) == (two.same_as or two.id))

    def person(self, account: Account) -> Person:
        """Returns that account's row. If they have never written, it is added with their id as their name."""
        person = people.find(self.tx, *account) or people.add(self.tx, *account, account.user_id)
        if isinstance(self.channels.get(account.channel), HasOneUser):
            person.vouched = Role.ADMIN
        return person
