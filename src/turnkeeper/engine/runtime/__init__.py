"""What one process needs to run the engine: its workers, its clock and its place among other nodes."""
