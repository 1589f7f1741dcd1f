"""Hypothesis, with the same examples on every run. `EXAMPLES=30` in the environment tries 30 times as many."""

import os

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.internal.conjecture import providers

# It would draw from the constants of whatever modules the worker has imported: slow, and different in each run.
providers._get_local_constants = lambda: providers._local_constants


def for_all(examples, *strategies):
    seeded = settings(
        max_examples=examples * int(os.environ.get("EXAMPLES", 1)),
        derandomize=True,
        database=None,
        deadline=None,
        phases=set(Phase) - {Phase.explain},
        suppress_health_check=list(HealthCheck),
    )
    return lambda test: seeded(given(*strategies)(test))


def picks(pieces, most):
    """A list of them. One draw of bytes costs a tenth of a draw for each piece, and shrinks as well."""
    return st.binary(max_size=most).map(lambda drawn: [pieces[byte % len(pieces)] for byte in drawn])


def texts(pieces, most):
    return picks(pieces, most).map("".join)


# NUL, controls, each half of an emoji, astral and combining characters, odd spaces and line ends, a noncharacter.
ODD = [*"\0\x1b\x0b\x1c\x85\xa0\u2028\u200b\u202e\u0301\ufeff\ufdd0\U0001f642\U0010ffffİß٣", "\ud83d", "\ude42", "\r"]
