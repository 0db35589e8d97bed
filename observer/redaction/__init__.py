"""Finds and masks secrets. Standard library only."""
