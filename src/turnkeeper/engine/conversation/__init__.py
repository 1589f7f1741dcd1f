"""One conversation inside one transaction, and the changes that every part of the engine makes to it."""
