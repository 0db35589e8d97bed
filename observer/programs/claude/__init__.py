"""Claude Code: its transcript reader and its connector."""

from observer.programs.claude.connector import CONNECTOR, dialog_at_start
from observer.programs.claude.sessions import activity, stored, working_folder
from observer.programs.claude.transcript import READER
from observer.programs.registry import Program

PROGRAM = Program(
    reader=READER,
    connector=CONNECTOR,
    stored=stored,
    first_prompt=("{text}",),
    environment=("CLAUDE_CONFIG_DIR",),
    sniff_order=60,
    working_folder=working_folder,
    activity=activity,
    dialog_at_start=dialog_at_start,
)
