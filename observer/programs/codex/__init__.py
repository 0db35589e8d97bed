"""Codex: its transcript reader and its connector."""

from observer.programs.codex.connector import CONNECTOR
from observer.programs.codex.folder import working_folder
from observer.programs.codex.transcript import READER
from observer.programs.codex.trust import dialog_at_start
from observer.programs.program import Program

PROGRAM = Program(
    reader=READER,
    connector=CONNECTOR,
    environment=("CODEX_HOME",),
    sniff_order=30,
    working_folder=working_folder,
    dialog_at_start=dialog_at_start,
)
