"""The Matrix channel. It speaks the Client-Server API itself, and leaves the ciphers to vodozemac.

A client library would keep the keys in a store of its own, and use them before we could commit them to ours.
"""
