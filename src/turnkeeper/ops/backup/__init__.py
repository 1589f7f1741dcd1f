"""Backups, restores, and moves from SQLite to PostgreSQL."""
