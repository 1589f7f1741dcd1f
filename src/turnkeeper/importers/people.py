"""Says what those who had access to another gateway become here: admins or guests."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import typer

from turnkeeper.app import platforms
from turnkeeper.channels.mail.settings import ADDRESS
from turnkeeper.core.channel import Role
from turnkeeper.core.errors import SetupError
from turnkeeper.importers.draft import Draft
from turnkeeper.importers.report import Report

# The forms that ids have, by channel. Chats are carried over only on the channels that CHAT has.
USER = {
    "telegram": r"[0-9]{1,16}",
    "discord": r"[0-9]+",
    "slack": r"[UW][A-Z0-9]{2,}",
    "matrix": r"@[^:\s]+:\S+",
    "mail": ADDRESS,
}
CHAT = {"telegram": r"-?[0-9]+", "discord": r"[0-9]+", "slack": r"[CGD][A-Z0-9]{2,}"}

NO_LINKED_DEVICE = "a linked device cannot be used here; connect an agent of your own with `turnkeeper setup`"


class Who(NamedTuple):
    """Someone's account on a channel."""

    channel: str
    user: str

    def __str__(self) -> str:
        return f"{self.channel}:{self.user}"


@dataclass
class People:
    """Those who had access to the other gateway, and what they become here."""

    names: dict[Who, str] = field(default_factory=dict)  # all of them, each with their name if that is known
    listed: set[Who] = field(default_factory=set)  # those in its settings; the others were paired
    open_channels: set[str] = field(default_factory=set)  # those on which anyone had access
    admins: list[Who] = field(default_factory=list)
    guests: list[Who] = field(default_factory=list)  # to be let in as by a pairing code

    @property
    def owner(self) -> Who | None:
        """The first admin, who gets the memories."""
        return self.admins[0] if self.admins else None

    def note_open(self, channel: str, report: Report) -> None:
        self.open_channels.add(channel)
        report.leave(f"Access for everyone on {channel}", "there is no such switch; strangers can ask to pair")


def choose_admins(
    program: str, people: People, given: Sequence[str], report: Report, *, dry_run: bool, may_assume: bool = True
) -> None:
    """Sets the admins: those that --admin gives, or the only person that there is, or else those that are typed in.

    `may_assume` is false where the only person is known not to be the owner.
    """
    everyone = [str(who) for who in people.names]
    if not given and len(everyone) > 1:
        if sys.stdin.isatty():
            given = [_ask_for_admins(program, people, report)]
        elif dry_run:
            report.leave("The admins", f"they are yet to be chosen with --admin, from {', '.join(everyone)}")
            return
        else:
            raise SetupError(
                f"Several people can use {program}: {', '.join(everyone)}. Say who is admin, the owner first, as in "
                f"--admin {everyone[0]}. Nothing was imported."
            )
    chosen = " ".join(given).replace(",", " ").split()
    if not chosen and len(everyone) == 1 and may_assume:
        chosen = everyone
    for text in dict.fromkeys(chosen):
        channel, _, user = text.partition(":")
        as_anyone = channel in people.open_channels and re.fullmatch(USER[channel], user)
        if text not in everyone and not as_anyone:
            choices = ", ".join(everyone) or "nobody"
            raise SetupError(f"{text} has no access to {program}, which lets in {choices}. Nothing was imported.")
        people.admins.append(Who(channel, user))
        people.names.setdefault(Who(channel, user), "")


def _ask_for_admins(program: str, people: People, report: Report) -> str:
    report.say(f"These people can use {program}. Admins can run commands on this machine; the rest become guests.")
    for who, name in people.names.items():
        report.say(f"  {who}  {name}")
    return str(typer.prompt("Who is admin? The first is the owner, who gets the memories"))


def plan_users(channel: str, people: People, draft: Draft, report: Report) -> None:
    """Puts a channel's people in its lists, or else among the guests, who are let in as by a pairing code."""
    admins = [who for who in people.admins if who.channel == channel]
    others = [who for who in people.names if who.channel == channel and who not in admins]
    listed = [who for who in others if who in people.listed]
    paired = [who for who in others if who not in people.listed]
    if draft.has(f"{channel}_allowed_users", f"{channel}_admins"):  # either would change what the other means
        roles = platforms.roles(draft.settings)
        missing = [who.user for who in listed if who not in roles]
        missing += [who.user for who in admins if roles.get(who) is not Role.ADMIN]
        if missing:
            report.leave(f"The access of {', '.join(missing)} on {channel}", "the lists that are set here stay")
    elif admins:
        draft.add(f"{channel}_admins", [who.user for who in admins])
        draft.add(f"{channel}_allowed_users", [who.user for who in admins + listed])
    else:  # a list of users with no list of admins would make the first of them an admin
        people.guests += listed
    people.guests += paired
