"""Holds all that a channel from another package may import. The modules that these names come from are private."""

from turnkeeper.channels import labelled
from turnkeeper.config.channel_declaration import AllowedPeople, ChannelDeclaration, Findings, Guide, Platform
from turnkeeper.config.declarations import About, DeclaredSettings
from turnkeeper.config.refusal import Refused
from turnkeeper.config.values import Key, Names, Url
from turnkeeper.core.channel import (
    Address,
    Attachment,
    Chunk,
    Content,
    Incoming,
    OutcomeUnknown,
    Rate,
    Receiver,
    Rejected,
    SavedValues,
    ServerFault,
    TryLater,
    person_mark,
)
from turnkeeper.core.errors import SetupError

__all__ = [
    "About",
    "Address",
    "AllowedPeople",
    "Attachment",
    "ChannelDeclaration",
    "Chunk",
    "Content",
    "DeclaredSettings",
    "Findings",
    "Guide",
    "Incoming",
    "Key",
    "Names",
    "OutcomeUnknown",
    "Platform",
    "Rate",
    "Receiver",
    "Refused",
    "Rejected",
    "SavedValues",
    "ServerFault",
    "SetupError",
    "TryLater",
    "Url",
    "labelled",
    "person_mark",
]
