"""Brings settings and history over from other gateways."""
