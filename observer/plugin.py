"""The public interface for a package that adds an agent program. See `docs/adding-a-program.md`."""

from observer.delivery.settings.connector import Connector, Setting, command_words, config_folder, hooks_in, own_file
from observer.extraction.observations import AgentSaid, Edited, ToolRan, UserSaid
from observer.programs.program import Program
from observer.sources.processes import AgentProcess
from observer.sources.transcripts.reader import (
    Batch,
    Began,
    Candidate,
    Happened,
    Parser,
    Reader,
    Unreadable,
    home_of,
    read_rows,
)

__all__ = [
    "AgentProcess", "AgentSaid", "Batch", "Began", "Candidate", "Connector", "Edited", "Happened", "Parser", "Program",
    "Reader", "Setting", "ToolRan", "Unreadable", "UserSaid", "command_words", "config_folder", "home_of", "hooks_in",
    "own_file", "read_rows",
]  # fmt: skip
