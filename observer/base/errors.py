"""Errors that are shown to a person as one message, which names the cause and the fix."""


class Refused(Exception):
    """An error that ends a command with one message and exit code 1."""

    exit_code = 1


class BadUsage(Refused):
    """An error in a command's arguments or in the config: exit code 2."""

    exit_code = 2


def cause_of(error: BaseException) -> str:
    """An error in words. One that nobody foresaw is named by its type too."""
    return str(error) if isinstance(error, Refused | OSError) else f"{type(error).__name__}: {error}"
