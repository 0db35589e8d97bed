"""Pure: the stored records, and the fold that turns ledger rows into state."""
