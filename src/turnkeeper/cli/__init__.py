"""Declares the `turnkeeper` command and its subcommands. The work is done in `app`, `ops`, `importers` and `demo`.

Each subcommand imports what it needs when it runs, so that `--help` is instant.
"""
