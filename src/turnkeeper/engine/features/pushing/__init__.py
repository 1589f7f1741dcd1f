"""Pushing in: what a program, a hook or an admin's agent sends to a chat that has not asked for it.

A push becomes a post, or else a job whose answer is posted. From then on nothing treats it differently.

- `chats` finds the chat that a name such as "me" or "telegram:1001" stands for, and the person whom a run is for.
- `storing` stores a push once. It needs only rows, so it works in a command while the gateway is down.
- `by_agent` is the tool `send_to`, which reaches only the chats of the admin whose turn it is.
"""
