"""Serves the page, the APIs and the metrics over HTTP, on Starlette and uvicorn."""
