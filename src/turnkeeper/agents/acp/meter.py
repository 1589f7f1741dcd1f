"""Reads what an agent reports of its tokens and its cost, and turns running totals into each prompt's share."""

import math
from dataclasses import astuple
from typing import Any

from turnkeeper.core.record import Usage

Json = dict[str, Any]

_RUNNING_TOTALS = ("hermes-agent",)  # these count tokens from the start of their process, and the others by the prompt


class Meter:
    def __init__(self, cost_counted: float | None) -> None:
        self.agent_name = ""  # as its greeting gives it
        self.cost_counted = cost_counted  # how much of the session's running total is dealt with, if that is known
        self._cost: float | None = None
        self._tokens_counted = Usage()

    def note_cost(self, update: Json) -> None:
        """Takes in a `usage_update`, whose cost is that of the whole session."""
        match update.get("cost"):
            case {"amount": int(amount) | float(amount), "currency": "USD"} if 0 <= amount < math.inf:
                self._cost = amount

    def take_cost(self) -> float | None:
        """Returns the US dollars that are not counted yet, or None if that is unknown."""
        total, self._cost = self._cost, None
        if total is None:
            return None
        before, self.cost_counted = self.cost_counted, total
        if before is None:  # the session was begun elsewhere, and its total holds what was spent there
            return None
        return total - before if total >= before else total  # a smaller total has begun again at zero

    def tokens(self, reply: Json) -> Usage:
        """Returns the tokens of the prompt that got this reply. They are all zero if it reports none."""
        used = _reported(reply)
        if self.agent_name not in _RUNNING_TOTALS or used == Usage():
            return used
        before, self._tokens_counted = self._tokens_counted, used
        more = [now - then for now, then in zip(astuple(used), astuple(before), strict=True)]
        return Usage(*more) if min(more) >= 0 else used


def _reported(reply: Json) -> Usage:
    match reply:
        case {"usage": dict(usage)}:
            names = ("totalTokens", "inputTokens", "outputTokens", "cachedReadTokens", "cachedWriteTokens")
            total, read, written, cached, cache_written = (_number(usage.get(name)) for name in names)
            # Agents differ on whether the input includes what is cached, and the total always does.
            return Usage(max(total - written, read), cached, written, cache_written)
        case {"_meta": {"quota": {"token_count": dict(usage)}}}:  # Gemini CLI
            return Usage(read=_number(usage.get("input_tokens")), written=_number(usage.get("output_tokens")))
    return Usage()


def _number(value: object) -> int:
    return value if isinstance(value, int) else 0
