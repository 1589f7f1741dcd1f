"""The chat commands. Each is declared beside its handler, and listed in `registry`."""
