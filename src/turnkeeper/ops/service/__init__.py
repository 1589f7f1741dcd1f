"""Carries out `turnkeeper service`, under systemd on Linux and under launchd on macOS."""
