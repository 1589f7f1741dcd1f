"""Backups, moves, exports, forgetting, and the service."""
