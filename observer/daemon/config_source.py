"""Notices that the config file was edited, and reads it again."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import structlog

from observer.base.errors import Refused
from observer.base.files import fingerprint
from observer.base.problems import Problem
from observer.config.schema import Config

log = structlog.get_logger()


@dataclass
class ConfigSource:
    """The config file, and whether its last reading failed."""

    path: str
    load: Callable[[], Config]
    problem: Problem | None = None

    def __post_init__(self) -> None:
        self._read = self._seen = fingerprint(self.path)

    def edited(self) -> bool:
        """Only once it has stayed the same for a poll: an editor may save in several steps."""
        earlier, self._seen = self._seen, fingerprint(self.path)
        return self._read != self._seen == earlier

    def is_unread(self) -> bool:
        return self._read != fingerprint(self.path)

    def reload(self) -> Config | None:
        self._read = fingerprint(self.path)
        try:
            config = self.load()
        except Refused as error:
            self.problem = Problem(f"the config was not reloaded, and the old one holds: {error}")
            log.error(str(self.problem))
            return None
        self.problem = None
        log.info("config reloaded", path=self.path)
        return config
