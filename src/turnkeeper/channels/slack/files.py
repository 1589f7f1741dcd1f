"""Uploads and downloads the bytes of files, which travel outside the Web API."""

from yarl import URL

from turnkeeper.channels.slack.api import SlackApi
from turnkeeper.channels.slack.errors import repeatable
from turnkeeper.core.channel import Attachment, Rejected, TryLater
from turnkeeper.plumbing.platform_calls import read_attachment


async def stage(api: SlackApi, name: str, data: bytes) -> str:
    """Returns the id of a file that nobody sees until it is shared."""
    if not data:
        raise Rejected("Slack takes no empty files")
    with repeatable():
        slot = await api.call("files.getUploadURLExternal", filename=name, length=len(data))
        async with api.session.post(slot["upload_url"], data=data) as response:
            _check(response.status)
        return str(slot["file_id"])


async def download(api: SlackApi, attachment: Attachment) -> bytes:
    if not _is_slacks(attachment.ref, api.url):
        raise Rejected("Slack does not hold it, or hides it from apps")
    with repeatable():
        # aiohttp drops the token at a redirect to another host.
        async with api.session.get(attachment.ref, headers={"Authorization": f"Bearer {api.token}"}) as response:
            _check(response.status)
            if response.history and response.content_type == "text/html":
                raise Rejected("Slack sent its sign-in page; the app needs the scope files:read")
            return await read_attachment(response)


def _is_slacks(address: str, api_url: str) -> bool:
    """Tells whether an address is at the API's own origin, or at a host beneath it such as files.slack.com."""
    url = URL(address)
    api = URL(api_url)
    return (url.scheme, url.port) == (api.scheme, api.port) and f".{url.host}".endswith(f".{api.host}")


def _check(status: int) -> None:
    if status == 429 or status >= 500:
        raise TryLater(f"Slack answered {status}")
    if status != 200:
        raise Rejected(f"Slack answered {status}")
