"""Editing an agent program's settings files."""
