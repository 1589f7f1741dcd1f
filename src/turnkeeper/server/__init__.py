"""HTTP: the page, the APIs and the metrics, on Starlette and uvicorn."""
