"""Whatever a server or a proxy answers is some kind of failure."""

import json
import math

from hypothesis import example
from hypothesis import strategies as st

from tests.support.properties import ODD, for_all, texts
from turnkeeper.agents.classify import classify
from turnkeeper.core.failure import Kind
from turnkeeper.core.text import Mask

NOW = 1_800_000_000.0
PHRASES = [
    *("rate limit", "per day", "per minute", "insufficient quota", "usage limit", "overloaded", "context length"),
    *("content filter", "invalid api key", "invalid request", "image input", "try again in ", "resets after "),
    *("Limit 9, Requested ", "Limit ", ", Requested 9", "2027-01-15T09:00Z", "0000-99-99 99:99 UTC", "sk-abcd1234"),
    *("429", "0", "-1", "1.5", "90", "s", "ms", "h", "days", " ", " ", ". ", "<title>", "{", "[", '"'),
]
NUMBERS = ["nan", "inf", "-inf", "1e999", "9" * 5000, "1800000090", "1800000090000", "[" * 5000, "4٢٩"]
DATES = ["Fri, 15 Jan 2027 09:00:00 GMT", "1 Jan 0001 00:00", "31 Dec 9999 23:59 -2359", f"1 Jan {'9' * 30} 00:00"]
DATES += [f"1 Jan 2027 00:00 +{'9' * 30}"]
NAMES = ["error", "message", "code", "status", "raw", "detail", "resets_at", "resets_in_seconds", "X-RateLimit-Reset"]

STATUSES = st.sampled_from([200, 400, 401, 402, 403, 404, 408, 413, 429, 500, 503, 529]) | st.integers(100, 999)
WORDS = texts(PHRASES + NUMBERS + ODD, 6)
HEADERS = st.dictionaries(st.sampled_from(["retry-after", "retry-after-ms"]), st.sampled_from(NUMBERS + DATES) | WORDS)
LEAVES = WORDS | st.none() | st.booleans() | st.integers() | st.floats()
BODIES = st.recursive(
    LEAVES,
    lambda inner: (
        st.dictionaries(st.sampled_from(NAMES), inner, max_size=3) | st.tuples(inner).map(list).map(json.dumps)
    ),
    max_leaves=5,
)


@for_all(100, STATUSES, HEADERS, BODIES)
@example(429, {"retry-after": f"1 Jan {'9' * 30} 00:00"}, None)
@example(429, {}, f"Limit 9, Requested {'9' * 5000}")
@example(500, {}, "[" * 5000)
@example(500, {}, "[" * 900 + "]" * 900)
def test_anything_is_classified(status, headers, body):
    failure = classify(status, headers, body, NOW)
    assert failure.kind not in (Kind.EMPTY, Kind.AGENT, Kind.SETUP, Kind.INTERNAL)
    assert failure.wait is None or (math.isfinite(failure.wait) and failure.wait > 0)
    assert len(Mask()(failure.cause)) <= 400
    assert not {"\n", "\r"} & set(failure.cause)
    assert "sk-abcd" not in failure.cause.split()


@for_all(80, STATUSES, texts([f"{phrase} " for phrase in PHRASES], 5))
def test_the_wrapping_the_case_and_a_link_change_nothing(status, message):
    def verdict(body, headers=()):
        failure = classify(status, dict(headers), body, NOW)
        return failure.kind, failure.wait

    body = {"error": {"message": (message := f"Error: {message}")}}
    same = [message, message.upper(), [body], json.dumps(body), {"error": {"raw": json.dumps(body), "param": None}}]
    same += [f"{message} https://a.test/rate-limit/insufficient_quota"]
    assert {verdict(one) for one in same} == {verdict(body), verdict(body, {"retry-after": "soon"})} == {verdict(body)}
    kind, wait = verdict(body, {"retry-after": "7"})
    assert wait == (None if kind is Kind.QUOTA else 7)
    if status in (402, 413, 429):
        assert kind not in (Kind.BAD_REQUEST, Kind.CONTENT_FILTER, Kind.AUTH)
