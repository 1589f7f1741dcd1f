"""Meets the demands that a server makes in a refusal.

Models have rules about the form of a request: that reasoning is sent back only with the very conversation that
produced it, or that every call comes with reasoning, even another model's. A summary or a change of model breaks such
rules. The refusal names the rule, so the request is sent again in the form that the server asks for. That is no
retry, since no request is made twice, and the person's words and the history stay as they are.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from turnkeeper.agents.builtin.models import alternation
from turnkeeper.agents.builtin.models.clients import Models
from turnkeeper.agents.builtin.models.provider import Exchange, Request, Shown
from turnkeeper.core.agent import Effort
from turnkeeper.core.failure import Failed, Failure
from turnkeeper.core.record import Response

NO_TOOLS = "no_tools"

# Google's own word for a call that its model did not make.
_NO_SIGNATURE = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}


@dataclass(frozen=True)
class Adjustment:
    """A change to each earlier response, or else to the request as a whole."""

    name: str  # stored with the response that it led to
    refusal: str  # a pattern for the server's words
    of_response: Callable[[Response], Response] | None = None
    of_request: Callable[[Request], Request] | None = None


async def complete(
    models: Models, request: Request, on_text: Callable[[str], None], on_begin: Callable[[], None] = lambda: None
) -> Response:
    """Gets a response, adjusting the request as often as a refusal asks for something new. Raises `Failed`."""
    request = _as_accepted_before(request)
    made: list[str] = []
    while True:
        try:
            return replace(await models.complete(request, on_text, on_begin), adjustments=tuple(made))
        except Failed as failed:
            adjustment = _asked_for(failed.failure, request, made)
            if adjustment is None:
                raise
        request = _adjusted(request, adjustment, len(request.messages))
        made.append(adjustment.name)


def _asked_for(failure: Failure, request: Request, made: list[str]) -> Adjustment | None:
    for adjustment in ADJUSTMENTS:
        if adjustment.name in made or not re.search(adjustment.refusal, failure.cause, re.IGNORECASE):
            continue
        if _adjusted(request, adjustment, len(request.messages)) != request:
            return adjustment
    return None


def _as_accepted_before(request: Request) -> Request:
    """Changes earlier responses as they were last changed for this model, so that its cache holds."""
    latest = {
        name: index
        for index, message in enumerate(request.messages)
        if isinstance(message, Exchange) and message.response.model == request.name
        for name in message.response.adjustments
    }
    for adjustment in ADJUSTMENTS:
        if adjustment.of_response and adjustment.name in latest:
            request = _adjusted(request, adjustment, latest[adjustment.name])
    return request


def _adjusted(request: Request, adjustment: Adjustment, before: int) -> Request:
    if adjustment.of_request:
        return adjustment.of_request(request)
    assert adjustment.of_response
    messages = list(request.messages)
    for index, message in enumerate(messages[:before]):
        if isinstance(message, Exchange):
            messages[index] = replace(message, response=adjustment.of_response(message.response))
    return replace(request, messages=messages)


def _without_reasoning(response: Response) -> Response:
    return replace(response, reasoning={})


def _with_blank_reasoning(response: Response) -> Response:
    stored = response.reasoning
    if "parts" in stored or "reasoning_content" in stored.get("message", {}):
        return response
    # A space, since Kimi takes an empty text for none.
    return replace(response, reasoning=stored | {"message": {**stored.get("message", {}), "reasoning_content": " "}})


def _with_blank_signature(response: Response) -> Response:
    if not response.calls or any(response.reasoning.get("calls", ())):
        return response
    return replace(response, reasoning=response.reasoning | {"calls": [_NO_SIGNATURE] * len(response.calls)})


def _without_tools(request: Request) -> Request:
    """Leaves out the tools. What earlier calls found is kept, as text on the person's side."""
    if not request.tools:
        return request
    messages: list[str | Shown | Exchange] = []
    for message in request.messages:
        if not isinstance(message, Exchange):
            alternation.append(messages, message)
            continue
        messages.append(Exchange(Response(message.response.text or "One moment."), ()))
        for call, result in zip(message.response.calls, message.results, strict=True):
            account = f"[Gateway: {call.name} was run with {call.arguments}, and gave:]\n{result.text}"
            alternation.append(messages, account)
    system = f"{request.system}\n\nYou have no tools here. Say so if you are asked for something that needs one."
    return replace(request, system=system, messages=messages, tools=())


ADJUSTMENTS = (
    Adjustment(
        "no_earlier_reasoning",
        r"(invalid|corrupted).{0,12}signature|signature.{0,20}(invalid|not valid)|encrypted.content"
        r"|thinking.{0,40}cannot be modified|required .reasoning. item|required following item",
        of_response=_without_reasoning,
    ),
    Adjustment(
        "blank_reasoning",
        r"reasoning_content.{0,60}(must|missing)|missing.{0,20}reasoning_content",
        of_response=_with_blank_reasoning,
    ),
    Adjustment("blank_signature", r"missing.{0,12}thought.signature", of_response=_with_blank_signature),
    Adjustment(
        "bridged",
        r"role 'user' after role 'tool'|roles must alternate",
        of_request=lambda request: replace(request, messages=alternation.bridged(request.messages)),
    ),
    Adjustment(
        "no_thinking",
        r"must start with a thinking block|expected `thinking`",
        of_request=lambda request: replace(request, effort=Effort.OFF),
    ),
    Adjustment(
        "no_output_limit", r"max_completion_tokens", of_request=lambda request: replace(request, max_tokens=None)
    ),
    Adjustment(
        NO_TOOLS,
        r"(not|n't) support (tools|tool (use|call)|function call)|(tools?|(tool|function) (use|calling))\W{0,2} "
        r"(is|are) (not |un)supported|support tool use"
        r"|requires --(jinja|enable-auto-tool-choice)|unsupported param\w*: .?tools",
        of_request=_without_tools,
    ),
)
