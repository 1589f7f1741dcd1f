"""The reads and writes that a running gateway makes, one module for each subject."""
