"""The built-in agent: a streaming tool loop on a model server."""
