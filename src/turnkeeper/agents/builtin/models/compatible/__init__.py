"""Our own client for a Chat Completions server that is given by its address. It forgives such servers' quirks."""
