"""Detection: screens in, episodes out. Pure: no clock, and no I/O but loading profiles."""
