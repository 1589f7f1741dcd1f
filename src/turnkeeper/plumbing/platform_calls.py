"""What the channels' calls over HTTP share: telling whether a failed call had an effect, and reading a file."""

from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp

from turnkeeper.core import limits
from turnkeeper.core.channel import OutcomeUnknown, Rejected, SendError, TryLater

NEVER_CONNECTED = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)


@contextmanager
def sorted_errors(platform: str) -> Iterator[None]:
    """Turns every error into a `SendError`. A proxy's answer can have any shape, and so cause any error."""
    try:
        yield
    except SendError:
        raise
    except NEVER_CONNECTED as error:
        raise TryLater(f"cannot connect to {platform}: {getattr(error, 'os_error', 'timed out')}") from error
    except Exception as error:
        raise OutcomeUnknown(f"{platform}'s response was lost ({type(error).__name__})") from error


async def read_attachment(response: aiohttp.ClientResponse) -> bytes:
    """Returns the body, or raises `Rejected` once it is too large. A message's own word on the size may be wrong."""
    data = bytearray()
    async for piece in response.content.iter_any():
        data += piece
        if len(data) > limits.ATTACHMENT_BYTES:
            raise Rejected(f"it is larger than {limits.ATTACHMENT_BYTES >> 20} MB")
    return bytes(data)
