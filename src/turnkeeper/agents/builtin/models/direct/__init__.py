"""The client for providers that are known by name. pydantic-ai speaks their protocols; we keep the record."""
