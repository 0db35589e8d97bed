"""A warning, as it travels from where it is found to `status`, `doctor`, `report` and the warm start."""

from types import SimpleNamespace  # `dataclasses` would slow the hook down


class Problem(SimpleNamespace):
    """What is wrong, and what mends it. `str` gives the one sentence that is printed, in JSON too."""

    def __init__(self, text: str, fix: str | None = None, cause: str = "") -> None:
        self.text, self.fix = text, fix
        self.cause = cause  # what `doctor` knows it by, where it needs to

    def __str__(self) -> str:
        return f"{self.text}; {self.fix}" if self.fix else self.text

    def about(self, subject: str) -> "Problem":
        return Problem(f"{subject}: {self.text}", self.fix, self.cause)

    @staticmethod
    def of(found: object) -> "Problem":
        """An error that was raised with a `Problem` keeps its fix. Other errors, and plain words, have none."""
        if isinstance(found, Exception) and len(found.args) == 1 and isinstance(found.args[0], Problem):
            return found.args[0]
        return found if isinstance(found, Problem) else Problem(str(found))
