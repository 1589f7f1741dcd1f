"""The Alembic environment that brings an older store up to date."""
