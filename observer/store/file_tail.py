"""Follows a capture log as `tail -F` would."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import IO

BYTES_A_LINE = 400  # how far back the last lines are looked for


class FileTail:
    """A reader of the lines that are added to a file. It follows the file through a rotation."""

    def __init__(self, path: str, last: int | None) -> None:
        """It begins with the `last` lines, or with None at the file's start."""
        self._path = path
        self._last = last
        self._rest = b""
        self._file: IO[bytes] | None = None

    def new_lines(self) -> list[str]:
        last = self._last
        self._last = None
        data = self._rest
        if self._file and self._was_replaced(self._file):
            data += self._file.read()
            self.close()
        if not self._file:
            with suppress(FileNotFoundError):
                self._file = open(self._path, "rb")  # noqa: SIM115
                if last is not None:
                    _skip_to_last_lines(self._file, last)
        if self._file:
            data += self._file.read()
        *lines, self._rest = data.split(b"\n")
        if last is not None:
            lines = lines[max(0, len(lines) - last) :]
        return [line.decode(errors="replace") for line in lines]

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def _was_replaced(self, file: IO[bytes]) -> bool:
        with suppress(FileNotFoundError):
            return not os.path.samestat(os.fstat(file.fileno()), os.stat(self._path))
        return False


def _skip_to_last_lines(file: IO[bytes], count: int) -> None:
    skipped = os.fstat(file.fileno()).st_size - (count + 10) * BYTES_A_LINE
    if skipped > 0:
        file.seek(skipped)
        file.readline()
