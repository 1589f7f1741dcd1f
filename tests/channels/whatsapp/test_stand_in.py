"""Drives the WhatsApp stand-in with whagent, a client that others wrote from Meta's manual."""

import asyncio
import base64

import pytest
import requests
import whagent
from aiohttp import web
from whagent import errors, limits

from tests.channels.contract import whatsapp
from tests.channels.contract.whatsapp import BASE, KEY, StandIn

pytestmark = pytest.mark.real_time


@pytest.fixture
def drive():
    async def run(platform, script):
        """Runs the script on a thread. Its client leaves every check and every retry to the server."""
        runner = web.AppRunner(platform.app, access_log=None, shutdown_timeout=0.01)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        url = f"http://127.0.0.1:{runner.addresses[0][1]}{BASE}"
        try:
            with requests.Session() as session:
                session.trust_env = False  # so that no proxy is asked
                client = whagent.Client(
                    KEY, base_url=url, session=session, max_retries=0, rate_limit=False, validate=False
                )
                return await asyncio.to_thread(script, client)
        finally:
            await runner.cleanup()

    return run


def test_its_limits_are_those_that_the_client_knows():
    names = {"upload": "media:post", "lookup": "media:get"}
    rates = {names.get(name, name): count for name, count in whatsapp.PER_MINUTE.items()}
    assert rates | {"media:delete": 12} == limits.RATE_LIMITS
    sizes = {media_type: size for types, size in whatsapp.KINDS.values() for media_type in types}
    assert sizes == {media_type: limits.size_limit_for(media_type) for media_type in limits.ACCEPTED_MIME_TYPES}


async def test_the_client_reads_each_kind_of_message_and_fetches_its_file(drive):
    platform = StandIn()
    first = platform.say("Hello")
    platform.say("A fern", picture=b"picture", quoting=first)
    platform.say("", voice=b"voice"), platform.say("", file=("a.bin", b"file"))

    def script(client):
        assert client.get_updates(timeout=0) is None  # with no offset, it begins at the end
        start = client.get_updates(offset=0, limit=1, timeout=0)
        rest = client.get_updates(offset=start.next_offset, timeout=0)
        assert client.get_updates(offset=rest.next_offset, timeout=0) is None
        (text,), (picture, voice, file) = start.messages, rest.messages
        assert (text.text, text.sender, text.profile_name, start.agent_id) == ("Hello", "user:1001", "User1001", "7001")
        assert (picture.caption, picture.context.message_id, text.datetime is None) == ("A fern", text.id, False)
        assert (voice.media.voice, file.media.filename) == (True, "a.bin")
        assert [client.download_media(one.media_id) for one in rest] == [b"picture", b"voice", b"file"]
        assert client.get_media(file.media_id).sha256 == base64.b64decode(file.media.sha256).hex()

    await drive(platform, script)


async def test_what_the_client_sends_is_shown_and_comes_back_as_receipts(drive):
    platform = StandIn()
    said = platform.say("Hello")

    def script(client):
        sent = [client.send_text("*Hi*")]  # it finds the creator by a poll
        assert client.send_typing(said["id"])
        sent.append(client.send_image(file=b"picture", mime_type="image/png", caption="A fern"))
        sent.append(client.send_document(file=b"file", mime_type="application/pdf", filename="a.pdf"))
        sent.append(client.send_audio(file=b"voice", mime_type="audio/ogg"))
        receipts = client.get_updates(offset=1, timeout=0).statuses
        assert [receipt.id for receipt in receipts if receipt.delivered] == [one.message_id for one in sent]

    await drive(platform, script)
    assert [(post.text, post.file, post.is_picture) for post in platform.posts()] == [
        ("Hi", None, False),
        ("A fern", b"picture", True),
        ("", b"file", False),
        ("", b"voice", False),
    ]


ME = "user:1001"
REFUSED = {
    "another person": (lambda client: client.send_text("user:2", "Hi"), errors.ForbiddenError),
    "a bare id": (lambda client: client.send_text("1001", "Hi"), errors.InvalidRequestError),
    "a long text": (lambda client: client.send_text(ME, "x" * (limits.TEXT_BODY_MAX + 1)), errors.InvalidRequestError),
    "a reaction": (lambda client: client.send_message(ME, "reaction", {"emoji": "x"}), errors.InvalidRequestError),
    "an unknown file": (lambda client: client.send_image(ME, media_id="none"), errors.InvalidRequestError),
    "a zip": (lambda client: client.upload_media(b"x", mime_type="application/zip"), errors.MediaUploadError),
    "a large picture": (
        lambda client: client.upload_media(bytes(limits.SIZE_LIMITS["image"] + 1), mime_type="image/png"),
        errors.MediaUploadError,
    ),
    "a lost file": (
        lambda client: client.download_url(f"{client.base_url}/media/x/content"),
        errors.MediaNotFoundError,
    ),
    "13 posts": (lambda client: [client.send_text(ME, "Hi") for _ in range(13)], errors.RateLimitError),
    "16 polls": (lambda client: [client.get_updates(timeout=0) for _ in range(16)], errors.RateLimitError),
}


@pytest.mark.parametrize("what", REFUSED)
async def test_the_client_understands_each_refusal(drive, what):
    script, error = REFUSED[what]
    with pytest.raises(error):
        await drive(StandIn(), script)


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (StandIn.revoke, errors.InvalidRequestError),
        (StandIn.fail_after_posting, errors.ServerError),
        (StandIn.lose_response, errors.TransportError),
        (StandIn.turn_down, errors.NotDeliveredError),
    ],
)
async def test_the_client_understands_each_fault(drive, fault, error):
    fault(platform := StandIn())
    with pytest.raises(error):
        await drive(platform, lambda client: client.send_text(ME, "Hi"))
