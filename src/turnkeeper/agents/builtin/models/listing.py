"""Asks an endpoint which models it offers."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from turnkeeper.agents.builtin.models import wire
from turnkeeper.core.endpoint import Endpoint
from turnkeeper.core.failure import Failed, Failure, Kind

ANTHROPIC_VERSION = "2026-10-21"


async def names(endpoint: Endpoint, now: Callable[[], float]) -> list[str]:
    """Returns the models' names. Raises `Failed`."""
    if endpoint.api in ("bedrock", "chatgpt"):
        raise Failed(Failure(Kind.SETUP, "it has no list of models"))
    try:
        if endpoint.api == "google":
            # Google takes an Authorization header for a sign-in, so its own list cannot be asked with one.
            body = await _get(endpoint, now, "v1beta/openai/models")
        elif endpoint.api == "anthropic":
            versioned = replace(endpoint, headers={"anthropic-version": ANTHROPIC_VERSION, **endpoint.headers})
            body = await _get(versioned, now, "v1/models", limit=1000)
        else:
            body = await _get(endpoint, now, "models")
        # Together sends the bare list, and an empty Ollama sends null.
        models = body if isinstance(body, list) else body["data"] or ()
        found = [str(model["id"]) for model in models]
    except (LookupError, TypeError, ValueError) as error:
        raise Failed(Failure(Kind.TRANSIENT, "its answer is not a list of models")) from error
    return [name.removeprefix("models/") for name in found] if endpoint.api == "google" else found


async def _get(endpoint: Endpoint, now: Callable[[], float], path: str, **query: int) -> Any:
    connection = wire.Wire(endpoint, now)
    try:
        async with connection.request("GET", path, params=query) as response:
            return json.loads(await wire.text_of(response))
    finally:
        await connection.close()
