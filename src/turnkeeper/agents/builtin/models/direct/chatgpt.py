"""Uses a person's ChatGPT plan, with the tokens that `turnkeeper login chatgpt` has stored."""

import asyncio
from dataclasses import asdict
from functools import partial

import httpx2
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.providers.openai_chatgpt import (
    OpenAIChatGPTCredentials,
    OpenAIChatGPTCredentialSource,
    OpenAIChatGPTProvider,
)

from turnkeeper.agents.builtin.models.direct.connect import Access, ModelNamed, for_responses
from turnkeeper.agents.builtin.models.provider import SignIns
from turnkeeper.core.failure import Failed, Failure, Kind

NAME = "chatgpt"
LOOK_AGAIN_S = 0.5  # while another node refreshes the tokens


def connect(access: Access, sign_ins: SignIns) -> ModelNamed:
    provider = _Provider(StoredCredentials(sign_ins), access.http())
    return partial(OpenAIResponsesModel, provider=for_responses(provider))


def as_tokens(credentials: OpenAIChatGPTCredentials) -> dict[str, str]:
    return {name: value for name, value in asdict(credentials).items() if value}


class StoredCredentials(OpenAIChatGPTCredentialSource):
    def __init__(self, sign_ins: SignIns) -> None:
        self.sign_ins = sign_ins

    async def load(self) -> OpenAIChatGPTCredentials:
        tokens = await self.sign_ins.read(NAME)
        if tokens is None:
            raise Failed(Failure(Kind.AUTH, "nobody has signed in"))
        return OpenAIChatGPTCredentials(**tokens)

    async def save(self, credentials: OpenAIChatGPTCredentials) -> None:
        await self.sign_ins.write(NAME, as_tokens(credentials))


class _Provider(OpenAIChatGPTProvider):
    """Lets only one node refresh the tokens, and stores the new ones whatever happens. A refresh token works once."""

    def __init__(self, stored: StoredCredentials, http: httpx2.AsyncClient) -> None:
        super().__init__(credential_source=stored, http_client=http)
        self._stored = stored
        self._refreshing: asyncio.Task[OpenAIChatGPTCredentials] | None = None

    async def _load_if_needed(self) -> None:
        """Reads the tokens for every request, so that a sign-out or another account's sign-in holds at once."""
        async with self._refresh_lock:
            self._credentials = await self._stored.load()

    async def _refresh_grant(
        self, credentials: OpenAIChatGPTCredentials, http_client: httpx2.AsyncClient
    ) -> OpenAIChatGPTCredentials:
        if self._refreshing is None or self._refreshing.done():
            self._refreshing = asyncio.create_task(self._refresh_alone(credentials, http_client))
        return await asyncio.shield(self._refreshing)  # a follow-up may cancel the request that began it

    async def _refresh_alone(
        self, expired: OpenAIChatGPTCredentials, http_client: httpx2.AsyncClient
    ) -> OpenAIChatGPTCredentials:
        sign_ins = self._stored.sign_ins
        while not await sign_ins.claim(NAME):
            await asyncio.sleep(LOOK_AGAIN_S)
        credentials = await self._stored.load()
        if credentials == expired:  # or else another node has done it meanwhile
            async with asyncio.timeout(sign_ins.claim_s / 2):
                credentials = await super()._refresh_grant(expired, http_client)
        await self._stored.save(credentials)
        return credentials
