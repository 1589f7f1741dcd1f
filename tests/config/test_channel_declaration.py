"""What a platform's guide says when the platform cannot be asked."""

import pytest

from turnkeeper.config.channel_declaration import Guide
from turnkeeper.config.declarations import DeclaredSettings
from turnkeeper.config.refusal import Refused
from turnkeeper.core.channel import TryLater


async def unreachable(settings):
    raise TryLater("no route")


@pytest.mark.parametrize(
    ("declared", "fix"),
    [({}, "Check the network."), ({"address_setting": "LAB_URL"}, "Check the network, and LAB_URL if it is set.")],
)
async def test_a_failed_check_names_an_address_only_if_the_platform_has_one(declared, fix):
    guide = Guide("Lab", (), {}, unreachable, **declared)
    with pytest.raises(Refused) as refusal:
        await guide.check(DeclaredSettings())
    assert str(refusal.value) == f"The bot could not be checked: no route. {fix}"
