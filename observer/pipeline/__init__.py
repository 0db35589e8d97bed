"""Screens and transcripts in, ledger rows out, for both `watch` and `replay`."""
