"""`turnkeeper import hermes`."""
