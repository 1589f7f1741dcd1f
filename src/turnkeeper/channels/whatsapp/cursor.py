"""The channel's place in WhatsApp's list of updates, as it is stored."""

import json
from dataclasses import asdict, dataclass

from turnkeeper.core.channel import Receiver, SavedValues

_NAME = "cursor"


@dataclass(frozen=True)
class Cursor:
    key_digest: str  # of the key that it was read with. Another key may be another agent's, with other offsets
    offset: int = 0
    old_before: float = 0  # the time of the first start, until the updates from before it have been passed
    agent: str = ""  # its id, once an update has told it
    latest_message: str = ""  # its id, which the typing indicator must name

    async def save(self, inbox: Receiver) -> None:
        await inbox.save({_NAME: json.dumps(asdict(self)).encode()})


async def load(saved: SavedValues) -> Cursor | None:
    stored = await saved.get(_NAME)
    return Cursor(**json.loads(stored)) if stored else None
