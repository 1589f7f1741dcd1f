"""Keeps all of the gateway's state, in SQLite or PostgreSQL. It is the only package with SQL."""
