"""The one writer: its requests, and each agent's ledger and derived files."""
