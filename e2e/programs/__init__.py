"""One module for each real program: its settings, its mock API and how to drive it."""

import pkgutil
from importlib import import_module

from programs.aider import Aider
from programs.base import Program
from programs.claude import Claude
from programs.codex import Codex
from programs.gemini import Gemini
from programs.opencode import OpenCode

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

PROGRAMS = tuple(sorted(Program.__subclasses__(), key=lambda program: program.name))

__all__ = ["PROGRAMS", "Aider", "Claude", "Codex", "Gemini", "OpenCode"]
