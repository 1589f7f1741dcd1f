"""Sends what is in a conversation's outbox, in order."""
