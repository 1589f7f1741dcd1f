"""Reads what a model meant from what it wrote."""
