"""Says how far a folder has been read."""

import json
import re
from dataclasses import asdict, dataclass, field
from hashlib import sha256

from turnkeeper.channels.mail.imap import Fetched

OVERLAP_S = 600  # by which mails' times of arrival may be out of order

# They are not parsed, so that no mail can keep the cursor from passing it.
_OWN_HEADERS = re.compile(rb"^(?:message-id|from|date|subject):.*(?:\n[ \t].*)*", re.IGNORECASE | re.MULTILINE)


@dataclass
class Cursor:
    """The last mail's number, and what stands in for it when the server numbers the mails anew.

    It holds no address and no text, so there is nothing in it to erase when a person is forgotten.
    """

    validity: int  # the folder's UIDVALIDITY
    uid: int = 0
    began: float = 0  # when the last mail before the first start arrived
    recent: dict[str, float] = field(default_factory=dict)  # when each of the last mails arrived, by its digest

    @classmethod
    def read(cls, saved: bytes) -> "Cursor":
        return cls(**json.loads(saved))

    def __bytes__(self) -> bytes:
        since = self.since
        self.recent = {digest: at for digest, at in self.recent.items() if at >= since}
        return json.dumps(asdict(self)).encode()

    @property
    def since(self) -> float:
        """The time before which every mail has been dealt with."""
        return max(self.began, max(self.recent.values(), default=0) - OVERLAP_S)

    def note(self, headers: Fetched) -> None:
        self.recent[_digest(headers)] = headers.arrived_at

    def has_passed(self, headers: Fetched) -> bool:
        """Tells whether the mail was dealt with under another number."""
        return _digest(headers) in self.recent or headers.arrived_at < self.since


def _digest(headers: Fetched) -> str:
    written = [word for found in _OWN_HEADERS.findall(headers.data) for word in found.split()]
    return sha256(ascii(written).encode()).hexdigest()[:16]
