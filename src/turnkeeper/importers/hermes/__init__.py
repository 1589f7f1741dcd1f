"""Brings a Hermes Agent home over, for `turnkeeper import hermes`.

`command` runs the import. `source` and `hermes_state` read Hermes's files and its database. Each of the other modules
works out what one subject becomes here, and tells the `Report` what is carried over and what is left behind.
"""
