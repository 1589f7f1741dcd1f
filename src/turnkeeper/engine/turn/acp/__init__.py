"""The part of a turn that only an ACP agent needs."""
