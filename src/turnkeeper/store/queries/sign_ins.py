"""Keeps the tokens of a sign-in with a model's provider, which all nodes share."""

import json

from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries.people import set_token, token

CLAIM_S = 60.0  # how long the right to refresh them lasts


def read(tx: Transaction, provider: str) -> dict[str, str] | None:
    stored = token(tx, f"sign-in {provider}")
    return json.loads(stored) if stored else None


def write(tx: Transaction, provider: str, tokens: dict[str, str] | None) -> None:
    """Stores the tokens or erases them, and ends any claim on them."""
    set_token(tx, f"sign-in {provider}", json.dumps(tokens) if tokens else None)
    set_token(tx, f"refreshing {provider}", None)


def claim(tx: Transaction, provider: str, claimant: str, now: float) -> bool:
    """Takes the sole right to refresh the tokens, unless someone else has taken it lately.

    Of two nodes that try at once, one breaks the unique name and is run again, and then finds the other's claim.
    """
    if claimed := token(tx, f"refreshing {provider}"):
        holder, since = json.loads(claimed)
        if holder != claimant and abs(now - since) < CLAIM_S:
            return False
    set_token(tx, f"refreshing {provider}", json.dumps([claimant, now]))
    return True
