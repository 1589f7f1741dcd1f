"""Turns what pydantic-ai and the SDKs raise into typed failures."""

from collections.abc import Iterator
from dataclasses import replace

from pydantic_ai import exceptions

from turnkeeper.agents.builtin.models.provider import cut_off, disconnected, filtered
from turnkeeper.agents.classify import classify
from turnkeeper.core.failure import Failure, Kind
from turnkeeper.core.text import one_line

# The library knows some providers' codes for these, which say nothing in words.
_RECOGNISED = {
    exceptions.ModelContextWindowExceededError: Kind.OVERFLOW,
    exceptions.ModelQuotaExceededError: Kind.QUOTA,
    exceptions.ModelAuthenticationError: Kind.AUTH,
}


def failure_of(error: Exception, now: float, *, answered: bool) -> Failure:
    """Returns the failure. An unknown error is blamed on the stream if one had begun, and else on the request."""
    for link in _chain(error):
        if isinstance(own := getattr(link, "failure", None), Failure):  # raised by our transport, and wrapped since
            return own
        if type(link).__name__ == "CredentialsRefreshError":  # its module would load OpenAI's SDK
            return _of_refresh(str(link))
    match error:
        case exceptions.ModelHTTPError():
            return _refined(classify(error.status_code, error.headers or {}, error.body, now), error)
        case exceptions.ContentFilterError():
            return filtered().failure
        case exceptions.UserError():  # the library knows that the model cannot take this
            return Failure(Kind.BAD_REQUEST, one_line(str(error), 400))
        case exceptions.ModelConnectionError():
            return disconnected(error).failure
        case exceptions.ModelEmptyResponseError():
            return cut_off().failure
        case exceptions.ModelAPIError():
            return _refined(classify(200, {}, error.body or error.message, now), error)
    if not answered:
        return Failure(Kind.BAD_REQUEST, one_line(f"it could not be sent: {error!r}", 400))
    return Failure(Kind.TRANSIENT, one_line(f"the stream was malformed: {error!r}", 400))


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _refined(failure: Failure, error: Exception) -> Failure:
    """Returns the failure with the kind that the library recognised, where the error's words did not tell."""
    if failure.kind is not Kind.BAD_REQUEST and failure.status:
        return failure
    kind = next((kind for category, kind in _RECOGNISED.items() if isinstance(error, category)), failure.kind)
    return replace(failure, kind=kind)


def _of_refresh(message: str) -> Failure:
    if "grant was rejected" in message:
        return Failure(Kind.AUTH, "its sign-in has expired")
    return Failure(Kind.TRANSIENT, one_line(f"its sign-in could not be refreshed: {message}", 400))
