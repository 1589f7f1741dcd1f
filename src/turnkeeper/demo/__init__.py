"""`turnkeeper demo`: the real engine in a temporary home, on a scripted model."""
