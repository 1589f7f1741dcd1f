"""Puts another program's agent or channel on the engine. `public` has the types that such a program sees."""
