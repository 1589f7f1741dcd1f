"""What a person can do about a model's failure. Each piece of advice names the place where it takes effect."""

import re

from turnkeeper.agents.builtin.models.provider import Request
from turnkeeper.core.endpoint import Endpoint
from turnkeeper.core.failure import Failure, Kind

SIGN_IN = "Run `turnkeeper login chatgpt` on the gateway's machine."

_ABOUT_EFFORT = re.compile(r"effort|thinking|reasoning", re.IGNORECASE)
_GENERAL = {
    Kind.QUOTA: "Add credit or raise the limit with the provider, or switch with /model.",
    Kind.OVERFLOW: "Start afresh with /new, or switch to a model with a larger window.",
    Kind.CONTENT_FILTER: "Try other words.",
}


def fix(failure: Failure, provider: str, endpoint: Endpoint, request: Request) -> str:
    """Returns the advice for a chat."""
    if particular := about_settings(failure, provider, endpoint):
        return particular
    if failure.kind is Kind.AUTH:
        restart = " and restart the gateway" if endpoint.key_setting.endswith("environment") else ""
        return f"Check {endpoint.key_setting}{restart}, or switch with /model."
    if failure.status == 404:
        address = f", and the server's address, which is {endpoint.url_setting}" if endpoint.url_setting else ""
        return (
            f"Check the model's name, which /model shows and switches{address}. {wrong_api(provider, endpoint)}".strip()
        )
    if failure.kind is Kind.BAD_REQUEST and request.effort and _ABOUT_EFFORT.search(failure.cause):
        return f"This model may not take /think {request.effort}. Send /think default."
    return _GENERAL.get(failure.kind, "")


def about_settings(failure: Failure, provider: str, endpoint: Endpoint) -> str:
    """Returns the advice for a failure that points at one setting, in a chat or in set-up. Otherwise it is empty."""
    if "anthropic-workspace-id" in failure.cause:
        return (
            "This key can act in several workspaces. Set ANTHROPIC_WORKSPACE_ID to the id of one, in the home "
            "folder's .env."
        )
    if failure.kind is Kind.AUTH and endpoint.api == "chatgpt":
        return SIGN_IN
    if failure.kind is Kind.SETUP and "region" in failure.cause:
        return "Set AWS_REGION in the home folder's .env."
    if failure.kind is not Kind.BAD_REQUEST:
        return ""
    if "/v1/responses" in failure.cause and endpoint.api == "openai":
        return f'This model needs the Responses API. Set api = "responses" under [endpoints.{provider}] in config.toml.'
    for option in endpoint.options:
        if re.search(rf"\b{re.escape(option)}\b", failure.cause):
            return f"Check {option} in the options under [endpoints.{provider}]."
    return ""


def wrong_api(provider: str, endpoint: Endpoint) -> str:
    """Returns the advice for a 404 from another server that is taken to speak OpenAI's Responses API."""
    if endpoint.api != "responses" or not endpoint.url_setting:
        return ""
    return f'If it speaks only Chat Completions, set api = "openai" under [endpoints.{provider}] in config.toml.'
