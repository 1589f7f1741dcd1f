"""Brings settings and history over from other gateways.

`hermes` and `openclaw` each read one gateway's home folder, and work out a `Plan`. The modules beside them are what
every import does alike: they collect settings, files, people, notes and schedules, and write them.
"""
