"""Serves `POST /v1/hooks/NAME`, at which another service tells of an event. It needs a secret, and not the token.

- `routes` takes a delivery in, within its limits, and answers it once it is stored.
- `signatures` checks who sent it, and finds the ids by which a repeat is known.
- `bodies` turns it into a push: a task with the body as outside text, or a template that is filled in.
"""
