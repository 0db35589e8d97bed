"""Follows a capture log as `tail -F` would."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import IO

BYTES_A_LINE = 400  # how far back the last lines are looked for


class FileTail:
    def __init__(self, path: str, last: int | None) -> None:
        """It begins with the `last` lines, or with None at the file's start."""
        self._path, self._last, self._rest = path, last, b""
        self._file: IO[bytes] | None = None

    def new_lines(self) -> list[str]:
        last, self._last, data = self._last, None, self._rest
        if self._file and self._was_replaced(self._file):
            data += self._file.read()
            self.close()
        if not self._file:
            with suppress(FileNotFoundError):
                self._file = open(self._path, "rb")  # noqa: SIM115
                if (
                    last is not None
                    and (skipped := os.fstat(self._file.fileno()).st_size - (last + 10) * BYTES_A_LINE) > 0
                ):
                    self._file.seek(skipped)
                    self._file.readline()
        *lines, self._rest = (data + (self._file.read() if self._file else b"")).split(b"\n")
        return [
            line.decode(errors="replace") for line in (lines if last is None else lines[max(0, len(lines) - last) :])
        ]

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def _was_replaced(self, file: IO[bytes]) -> bool:
        with suppress(FileNotFoundError):
            return not os.path.samestat(os.fstat(file.fileno()), os.stat(self._path))
        return False
