"""Regular expressions from profiles and config. A user's run under a time limit."""

from __future__ import annotations

import re
from functools import cached_property
from typing import Any

TIME_LIMIT = 0.1  # seconds for one search
STRIKES = 2  # one overrun may be the machine's fault


class Pattern:
    """A built-in pattern. `^` and `$` match at every row. It is compiled on first use."""

    too_slow = False

    def __init__(self, source: str) -> None:
        self.source = source

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self.source, re.MULTILINE)

    def match(self, text: str, position: int = 0) -> re.Match[str] | None:
        return self._compiled.match(text, position)

    def search(self, text: str, position: int = 0) -> re.Match[str] | None:
        return self._compiled.search(text, position)

    @property
    def joinable(self) -> bool:
        """It can stand as one alternative among others: it has no time limit, no group and no flag."""
        return type(self) is Pattern and not self._compiled.groups and self._compiled.flags == re.MULTILINE | re.UNICODE

    def last(self, text: str) -> re.Match[str] | None:
        found = None
        position = 0
        while position <= len(text) and (match := self.search(text, position)):
            found = match
            position = max(match.end(), match.start() + 1)
        return found

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pattern) and other.source == self.source

    def __hash__(self) -> int:
        return hash(self.source)

    def __repr__(self) -> str:
        return f"Pattern({self.source!r})"


class UserPattern(Pattern):
    """A pattern from config. One that keeps overrunning the time limit is switched off, and says so."""

    def __init__(self, source: str) -> None:
        import regex

        super().__init__(source)
        self._overruns = 0
        try:
            self._limited = regex.compile(source, regex.MULTILINE)
        except regex.error as error:
            raise ValueError(f"not a valid regular expression ({error}); put \\ before a literal ( [ * + ?") from None

    def match(self, text: str, position: int = 0) -> re.Match[str] | None:
        return self._timed(self._limited.match, text, position)

    def search(self, text: str, position: int = 0) -> re.Match[str] | None:
        return self._timed(self._limited.search, text, position)

    def _timed(self, method: Any, text: str, position: int) -> re.Match[str] | None:
        if self.too_slow:
            return None
        try:
            found: re.Match[str] | None = method(text, position, timeout=TIME_LIMIT)
        except TimeoutError:
            self._overruns += 1
            self.too_slow = self._overruns >= STRIKES
            return None
        return found
