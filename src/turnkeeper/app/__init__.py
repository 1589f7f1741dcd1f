"""Builds a gateway from the settings, and runs it: as a server, in a terminal, or inside another program."""
