"""The words and the rules. No I/O, no clock, no third party."""
