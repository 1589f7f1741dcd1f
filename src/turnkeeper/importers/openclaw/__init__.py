"""Brings an OpenClaw home over, for `turnkeeper import openclaw`.

`command` runs the import. `source` and `state` read OpenClaw's files and its databases. Each of the other modules works
out what one subject becomes here, and tells the `Report` what is carried over and what is left behind.
"""
