"""Carries out `turnkeeper login chatgpt` and `turnkeeper logout chatgpt`."""

import asyncio
import socket
import sys
import webbrowser
from urllib.parse import parse_qsl, urlsplit

import httpx2
from pydantic_ai.exceptions import ModelAPIError, UserError
from pydantic_ai.providers.openai_chatgpt import OpenAIChatGPTCredentials, OpenAIChatGPTOAuthFlow

from turnkeeper.agents.builtin.models.direct.chatgpt import NAME, as_tokens
from turnkeeper.app import storage
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import printable
from turnkeeper.engine.gateway import OperatorGateway
from turnkeeper.ops.typed_lines import next_line

WAIT_S = 900

_STEPS = """\
Open this link in a browser, on any machine, and approve the use of your plan:

{link}

If that browser is on another machine, it ends on a page that cannot load, at 127.0.0.1.
Copy that page's whole address, paste it here, and press Enter."""


def login() -> None:
    with storage.open_store() as store:
        gateway = OperatorGateway(store)
        earlier = gateway.tokens_of(NAME) or {}
        flow = OpenAIChatGPTOAuthFlow(
            app_name="Turnkeeper",
            host_id=gateway.host_id(),
            client_id=earlier.get("client_id"),
            redirect_uri=f"http://127.0.0.1:{_free_port()}/auth/callback",
        )
        credentials = _sign_in(flow)
        if not credentials.plan_usage_granted:
            raise SetupError("You signed in, but did not allow the use of your plan. Run this again, and allow it.")
        gateway.set_tokens_of(NAME, as_tokens(credentials))
    print("Signed in. Choose a model with `turnkeeper setup`, on the page, or with /model chatgpt:NAME in a chat.")


def logout() -> None:
    with storage.open_store() as store:
        gateway = OperatorGateway(store)
        if not gateway.tokens_of(NAME):
            raise SetupError("Nobody is signed in.")
        gateway.set_tokens_of(NAME, None)
    print("The tokens are erased. To withdraw the approval too, remove Turnkeeper in ChatGPT's settings.")


def _sign_in(flow: OpenAIChatGPTOAuthFlow) -> OpenAIChatGPTCredentials:
    link = flow.authorization_url(extra_params={"prompt": "consent"} if flow.client_id else None)
    print(_STEPS.format(link=link), flush=True)
    if sys.platform == "darwin":  # elsewhere that may start a text browser in this very terminal
        webbrowser.open(link)
    try:
        return asyncio.run(_first_answer(flow))
    except (UserError, ModelAPIError, httpx2.HTTPError) as error:
        raise SetupError(printable(f"The sign-in failed: {error}. Run this again.")) from None
    except KeyboardInterrupt:
        raise SetupError("The sign-in was stopped, and nothing was changed.") from None


async def _first_answer(flow: OpenAIChatGPTOAuthFlow) -> OpenAIChatGPTCredentials:
    """Waits for the browser to come back by itself, or for its address to be pasted."""
    ways = [asyncio.create_task(flow.exchange_code_from_callback()), asyncio.create_task(_pasted(flow))]
    done, _ = await asyncio.wait(ways, timeout=WAIT_S, return_when=asyncio.FIRST_COMPLETED)
    if not done:
        raise SetupError(f"Nobody signed in within {WAIT_S // 60} minutes. Run this again.")
    return done.pop().result()


async def _pasted(flow: OpenAIChatGPTOAuthFlow) -> OpenAIChatGPTCredentials:
    while line := await next_line():
        answer = dict(parse_qsl(urlsplit(line.strip().strip("\"'<>")).query))
        if answer.get("state") != flow.state:
            print("That is not the address of this sign-in. Paste all of it, from http://127.0.0.1 on.", flush=True)
        elif "code" in answer:
            return await flow.exchange_code(answer["code"], client_id=answer.get("client_id"))
        else:
            raise UserError(answer.get("error", "no code was given"))
    never: asyncio.Future[OpenAIChatGPTCredentials] = asyncio.Future()
    return await never  # the input has ended, but the browser may still come


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port: int = probe.getsockname()[1]
        return port
