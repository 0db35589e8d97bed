"""GitHub Copilot CLI: its transcript reader and its connector."""

from observer.programs.copilot.connector import CONNECTOR, dialog_at_start
from observer.programs.copilot.transcript import READER, stored
from observer.programs.registry import Program

PROGRAM = Program(
    reader=READER,
    connector=CONNECTOR,
    stored=stored,
    first_prompt=("-i", "{text}"),
    environment=("COPILOT_HOME",),
    sniff_order=15,
    dialog_at_start=dialog_at_start,
)
