"""Turns a voice note into text, at an OpenAI-compatible endpoint or on this machine."""

import asyncio
import os
import re
from importlib import import_module
from typing import TYPE_CHECKING

from turnkeeper.agents.media.child import Limits, run_in_child
from turnkeeper.agents.media.parsers.speech import transcribe
from turnkeeper.core.endpoint import Endpoint
from turnkeeper.core.errors import Unreadable
from turnkeeper.core.text import Mask, one_line
from turnkeeper.plumbing.pools import Pool

if TYPE_CHECKING:
    import httpx2

LOCAL = Limits(seconds=600, megabytes=8192, pool=Pool(1))
REMOTE_S = 300
RETRIES = 3

_FOR_DOWNLOADS = re.compile(r"HOME|XDG_CACHE_HOME|HF_(HOME|ENDPOINT|HUB_\w+)|SSL_CERT_\w+|\w+_PROXY", re.IGNORECASE)


async def locally(model: str, name: str, media_type: str, data: bytes) -> str:
    environment = {key: value for key, value in os.environ.items() if _FOR_DOWNLOADS.fullmatch(key)}
    return (await run_in_child(transcribe, data, model, limits=LOCAL, environment=environment)).decode()


def _http_client(url: str) -> "httpx2.AsyncClient":
    import openai

    from turnkeeper.plumbing import network

    if socks := network.route_to(url, all_proxy=True).socks_proxy:  # which the SDK's aiohttp client cannot use
        return openai.DefaultAsyncHttpxClient(proxy=socks, trust_env=False)
    return openai.DefaultAioHttpClient()


async def remotely(endpoint: Endpoint, model: str, name: str, media_type: str, data: bytes) -> str:
    await asyncio.to_thread(import_module, "openai.resources.audio")  # other chats should not wait for it
    import openai

    file = (re.sub(r"\.opus$", ".ogg", name.lower()), data, media_type)  # servers go by the name's ending
    try:
        async with (
            asyncio.timeout(REMOTE_S),
            openai.AsyncOpenAI(
                base_url=endpoint.url,
                api_key=endpoint.key or "none",
                max_retries=RETRIES,
                http_client=_http_client(endpoint.url),
            ) as client,
        ):
            text = getattr(await client.audio.transcriptions.create(model=model, file=file), "text", None)
    except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
        raise Unreadable(f"the transcriber refused the key; an admin must check {endpoint.key_setting}") from error
    except openai.APIStatusError as error:
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        detail = one_line(Mask([endpoint.key])(str(said or "no reason given")))
        raise Unreadable(f"the transcriber answered HTTP {error.status_code} ({detail})") from error
    except TimeoutError as error:
        raise Unreadable(f"the transcriber did not answer within {REMOTE_S} s") from error
    except openai.APIConnectionError as error:
        raise Unreadable("the transcriber could not be reached") from error
    except (openai.APIError, ValueError):
        text = None
    if not isinstance(text, str):
        raise Unreadable("the transcriber's answer is not a transcript")
    return text
