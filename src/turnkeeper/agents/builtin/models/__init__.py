"""The clients that reach model servers."""
