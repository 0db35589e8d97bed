"""Gemini CLI: its transcript reader and its connector."""

from observer.programs.gemini.connector import CONNECTOR, dialog_at_start
from observer.programs.gemini.transcript import READER, stored
from observer.programs.registry import Program

PROGRAM = Program(
    reader=READER,
    connector=CONNECTOR,
    stored=stored,
    first_prompt=("-i", "{text}"),
    environment=("GEMINI_CLI_HOME",),
    sniff_order=20,
    dialog_at_start=dialog_at_start,
)
