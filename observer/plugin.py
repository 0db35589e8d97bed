"""The public interface for a package that adds an agent program. See `docs/adding-a-program.md`."""

from observer.base.errors import Problem
from observer.delivery.settings.connector import Connector, Setting, command_words, config_folder, hooks_in, own_file
from observer.extraction.observations import (
    AgentSaid,
    Edited,
    FileRead,
    Job,
    OnBranch,
    PlanApproved,
    PlanGiven,
    Planned,
    SubagentReported,
    TodoList,
    ToolRan,
    ToolStarted,
    ToolUsed,
    UserAnswered,
    UserSaid,
)
from observer.programs.registry import Program
from observer.sources.processes import AgentProcess
from observer.sources.transcripts.reader import (
    Batch,
    Began,
    Candidate,
    Happened,
    Parser,
    Reader,
    Unreadable,
    ends_of,
    home_of,
    read_rows,
)
from observer.sources.transcripts.stored import Stored
from observer.sources.transcripts.tools import Tool, ToolParser

__all__ = [
    "AgentProcess", "AgentSaid", "Batch", "Began", "Candidate", "Connector", "Edited", "FileRead", "Happened", "Job",
    "OnBranch", "Parser", "PlanApproved", "PlanGiven", "Planned", "Problem", "Program", "Reader", "Setting", "Stored",
    "SubagentReported", "TodoList", "Tool", "ToolParser", "ToolRan", "ToolStarted", "ToolUsed", "Unreadable",
    "UserAnswered", "UserSaid", "command_words", "config_folder", "ends_of", "home_of", "hooks_in", "own_file",
    "read_rows",
]  # fmt: skip
