import json

import pytest

from turnkeeper.agents.classify import classify
from turnkeeper.core.failure import Kind

NOW = 1_800_000_000  # 2027-01-15 08:00 UTC


def said(message, **fields):
    return {"error": {"message": message, **fields}}


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (503, "", Kind.TRANSIENT),
        (408, "<html><title>Timed out</title></html>", Kind.TRANSIENT),
        (504, said("upstream call failed: context deadline exceeded"), Kind.TRANSIENT),
        (502, said("The request took too long"), Kind.TRANSIENT),
        (200, said("Something broke"), Kind.TRANSIENT),
        (429, said("Our servers are overloaded"), Kind.TRANSIENT),
        (429, None, Kind.RATE_LIMIT),
        (429, said("Slow down, or reduce the length of your prompt"), Kind.RATE_LIMIT),
        (429, said("Tokens per minute: Limit 900, Used 800, Requested 200"), Kind.RATE_LIMIT),
        (429, said("Too fast. Upgrade at https://example.org/billing/insufficient_quota"), Kind.RATE_LIMIT),
        (429, said("You exceeded your current quota", quotaId="RequestsPerMinute"), Kind.RATE_LIMIT),
        (429, said("Usage limit of 20 requests per minute reached"), Kind.RATE_LIMIT),
        (429, said("Rate limit on tokens per day. Try again in 4m10s."), Kind.RATE_LIMIT),
        (200, said("Upstream said no", code=429), Kind.RATE_LIMIT),
        (429, said("Tokens per minute: Limit 900, Requested 1200"), Kind.OVERFLOW),
        (400, said("Nope", code="context_length_exceeded"), Kind.OVERFLOW),
        (400, said("prompt is too long: 9 tokens > 8 maximum"), Kind.OVERFLOW),
        (500, [said("The context window is full")], Kind.OVERFLOW),
        (413, "", Kind.OVERFLOW),
        (400, said("Provider error", metadata={"raw": json.dumps(said("input too large"))}), Kind.OVERFLOW),
        (402, "", Kind.QUOTA),
        (400, said("Your account balance is empty"), Kind.QUOTA),
        (500, said("Insufficient funds"), Kind.QUOTA),
        (429, said("Daily allowance used. Retry in 20s."), Kind.QUOTA),
        (401, "", Kind.AUTH),
        (400, said("API key not valid"), Kind.AUTH),
        (403, said("Your input was flagged"), Kind.CONTENT_FILTER),
        (400, said("No", code="content_policy_violation"), Kind.CONTENT_FILTER),
        (400, said("max_tokens may be 4096 at most"), Kind.BAD_REQUEST),
        (400, said("Invalid 'tools[0].name': string too long. Expected maximum length 64"), Kind.BAD_REQUEST),
        (404, said("No model is called gpt-429"), Kind.BAD_REQUEST),
        (200, said("No", type="invalid_request_error"), Kind.BAD_REQUEST),
    ],
)
def test_kinds(status, body, kind):
    assert classify(status, {}, body, NOW).kind is kind
    assert classify(status, {}, json.dumps(body), NOW).kind is kind


@pytest.mark.parametrize(
    ("headers", "body", "wait"),
    [
        ({"retry-after": "7"}, "", 7),
        ({"retry-after": "7", "retry-after-ms": "6500"}, "", 6.5),
        ({"retry-after": "Fri, 15 Jan 2027 08:02:00 GMT"}, "", 120),
        *(({"retry-after": odd}, "", None) for odd in ("soon", "-1", "nan", "inf", "1e30")),
        ({}, said("Try again in 250ms."), 0.25),
        ({}, said("Please retry after 1h2m3.5s"), 3723.5),
        ({}, said("Your usage limit resets in 2 hours and 30 minutes"), 9000),
        ({}, said("Usage limit reached", resets_in_seconds=500), 500),
        ({}, said("Daily limit", metadata={"X-RateLimit-Reset": f"{NOW + 900}000"}), 900),
        ({}, said("Usage limit reached. You will regain access on 2027-01-16 at 08:00 UTC."), 86400),
        ({}, said("Daily allowance used. Retry in 20s."), None),
    ],
)
def test_when_to_come_back(headers, body, wait):
    assert classify(429, headers, body, NOW).wait == wait


def test_the_cause_is_one_short_line_without_keys():
    assert classify(401, {}, said("Bad key:\nsk-abc***xyz"), NOW).cause == "Bad key: [secret]"
    assert classify(502, {}, "<html><title>Bad gateway</title>" + "x" * 10**6, NOW).cause == "Bad gateway"
