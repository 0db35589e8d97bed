"""Errors and warnings as a person is shown them: the cause, and the fix."""

from types import SimpleNamespace  # `dataclasses` would slow the hook down


class Refused(Exception):
    """An error that ends a command with one message and exit code 1."""

    exit_code = 1


class BadUsage(Refused):
    """An error in a command's arguments or in the config: exit code 2."""

    exit_code = 2


def cause_of(error: BaseException) -> str:
    """An error in words. One that nobody foresaw is named by its type too."""
    return str(error) if isinstance(error, Refused | OSError) else f"{type(error).__name__}: {error}"


class Problem(SimpleNamespace):
    """What is wrong, and what mends it. `str` gives the one sentence that is printed, in JSON too."""

    def __init__(self, text: str, fix: str | None = None, cause: str = "") -> None:
        self.text = text
        self.fix = fix
        self.cause = cause  # what `doctor` knows it by, where it needs to

    def __str__(self) -> str:
        return f"{self.text}; {self.fix}" if self.fix else self.text

    def about(self, subject: str) -> "Problem":
        return Problem(f"{subject}: {self.text}", self.fix, self.cause)

    @staticmethod
    def of(found: object) -> "Problem":
        """An error or plain words as a `Problem`. Only an error that was raised with one has a fix."""
        if isinstance(found, Exception) and len(found.args) == 1 and isinstance(found.args[0], Problem):
            return found.args[0]
        return found if isinstance(found, Problem) else Problem(str(found))
