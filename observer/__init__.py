"""Memory Bridge: keeps an AI coding agent's working state across the loss of its context."""

__version__ = "0.3.0"
