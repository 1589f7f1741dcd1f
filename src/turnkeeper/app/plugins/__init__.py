"""Channels from other packages. One that is broken is left out, and the gateway runs without it."""
