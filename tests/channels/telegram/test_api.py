"""What each answer of the Bot API, or of a proxy before it, tells about a call's effect."""

from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.support.telegram import TOKEN, error
from turnkeeper.channels.telegram.api import TelegramApi
from turnkeeper.core.channel import Moved, OutcomeUnknown, Rejected, ServerFault, TryLater


@asynccontextmanager
async def answering(response):
    async def handle(request):
        return response()

    async with RawTestServer(handle) as server:
        api = TelegramApi(TOKEN, f"http://127.0.0.1:{server.port}")
        try:
            yield api
        finally:
            await api.close()


def page(status):
    return lambda: web.Response(status=status, text="<html>A proxy's page</html>")


@pytest.mark.parametrize(
    ("response", "kind", "words"),
    [
        (lambda: error(400, "Bad Request: chat not found"), Rejected, "^Chat not found$"),
        (lambda: error(400, "Bad Request: upgraded", migrate_to_chat_id=-9), Moved, "new id"),
        (lambda: error(401, "Unauthorized"), TryLater, "did not recognise"),
        (lambda: error(403, "Forbidden: bot was blocked by the user"), Rejected, "blocked"),
        (lambda: error(429, "Too Many Requests", retry_after=7), TryLater, "flood limit"),
        (lambda: error(500, "Internal Server Error: restart"), ServerFault, "500"),
        (page(200), OutcomeUnknown, "lost"),
        (page(404), TryLater, "did not recognise"),
        (page(407), TryLater, "407"),
        (page(413), Rejected, "413"),
        (lambda: web.json_response([], status=429), TryLater, "429"),
        (lambda: web.json_response({"ok": True, "result": True}), OutcomeUnknown, "lost"),
    ],
)
async def test_a_failed_post_is_sorted_by_its_effect(response, kind, words):
    async with answering(response) as api:
        with pytest.raises(kind, match=words) as raised:
            await api.post("sendMessage", chat_id="1", text="A1")
    assert TOKEN not in str(raised.value)


async def test_a_server_in_local_mode_names_a_file_on_this_machine(tmp_path):
    (tmp_path / "voice.ogg").write_bytes(b"sound")
    async with answering(lambda: web.json_response({"result": {"file_path": str(tmp_path / "voice.ogg")}})) as api:
        assert await api.download("f") == b"sound"
