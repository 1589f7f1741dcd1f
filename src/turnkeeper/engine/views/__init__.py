"""Reads the rows into the plain results that the gateway returns. Nothing here changes a conversation."""
