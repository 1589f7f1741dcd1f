"""The model APIs as their makers document them, one to a module.

Each has `messages(body)`, which flattens a request; `refusal(ask)`, which returns the error that the provider gives
for a broken rule of its own; and `events(ask, reply, calls, tokens)`, which returns a stream in three parts: what
comes before the text, the text, and the rest.

`searches` adds the providers' own web searches to those streams, and `speech` is the speech API.
"""
