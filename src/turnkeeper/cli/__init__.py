"""Settings, wiring, logging and the `turnkeeper` command."""
