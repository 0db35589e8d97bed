"""A disk whose Nth write, fsync or rename fails."""

import errno
import itertools
import os

from observer.base.errors import Refused

SOAK = bool(os.environ.get("TMBRIDGE_SOAK"))
CALLS = {"write": ["write"], "fsync": ["fsync"], "rename": ["replace", "rename", "symlink"]}


def fails_at(nth, call, monkeypatch, action):
    """Runs the action with its Nth such call failing. False if it made fewer."""
    count = itertools.count(1)

    def failing(real):
        def fake(*arguments, **options):
            if next(count) != nth:
                return real(*arguments, **options)
            if call == "write":
                real(arguments[0], arguments[1][: len(arguments[1]) // 2])
            raise OSError(errno.EIO, "Input/output error")

        return fake

    with monkeypatch.context() as patch:
        for name in CALLS[call]:
            patch.setattr(os, name, failing(getattr(os, name)))
        try:
            action()
        except (Refused, OSError) as error:
            if "Input/output error" not in str(error):
                raise
    return next(count) > nth
