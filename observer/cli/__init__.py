"""The command line. Each command parses its arguments, calls an operation and prints."""
