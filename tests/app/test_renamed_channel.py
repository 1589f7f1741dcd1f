"""A channel that is served under another name keeps its abilities, and never sees that name."""

import pytest

from turnkeeper.app.renamed_channel import renamed
from turnkeeper.core.channel import (
    Address,
    Content,
    HasHistory,
    Incoming,
    Missed,
    PlacesToRead,
    SupportsEdit,
    TryLater,
    Untranslated,
)

INSIDE, OUTSIDE = Address("dove", "bot", "1"), Address("dove-shop", "bot", "1")


def post(address):
    return Incoming(address, "1", "ann", "Ann", 0, Content("Hello"))


class Dove:
    name, account = "dove", "bot"
    pace = 1

    async def places(self, latest, older, since):
        assert (latest, older) == ([INSIDE], (INSIDE,))
        return PlacesToRead(latest, older)

    async def missed(self, address, since):
        return Missed([post(INSIDE), Untranslated(b"", "odd", post(INSIDE)), Untranslated(b"", "odder")], whole=False)

    async def earlier(self, address, before, limit):
        raise TryLater("Check DOVE_TOKEN.", after=7)


async def test_addresses_and_errors_are_translated_and_the_rest_is_the_channels_own():
    dove = Dove()
    channel = renamed(dove, "dove-shop", lambda text: text.replace("DOVE", "SHOP"))
    dove.pace = 2
    assert (channel.name, channel.account, channel.pace) == ("dove-shop", "bot", 2)
    assert (isinstance(channel, HasHistory), isinstance(channel, SupportsEdit)) == (True, False)
    assert await channel.places([OUTSIDE], older=(OUTSIDE,), since=0) == ([OUTSIDE], (OUTSIDE,))
    posts = [post(OUTSIDE), Untranslated(b"", "odd", post(OUTSIDE)), Untranslated(b"", "odder")]
    assert await channel.missed(OUTSIDE, 0) == Missed(posts, whole=False)
    with pytest.raises(TryLater, match="Check SHOP_TOKEN") as raised:
        await channel.earlier(OUTSIDE, "1", 1)
    assert raised.value.after == 7
