"""The migrations. Stores depend on each one that has been released, so what it does never changes."""
