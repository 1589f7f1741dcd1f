"""Answers a conversation's messages, one turn at a time. Start reading at `loop`."""
