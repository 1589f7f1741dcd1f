"""Takes messages from the channels, and stores each one once."""
