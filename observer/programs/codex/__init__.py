"""Codex: its transcript reader and its connector."""

from observer.programs.codex.connector import CONNECTOR, dialog_at_start
from observer.programs.codex.rollouts import stored, working_folder
from observer.programs.codex.transcript import READER
from observer.programs.registry import Program

PROGRAM = Program(
    reader=READER,
    connector=CONNECTOR,
    stored=stored,
    first_prompt=("{text}",),
    first_prompt_flags=("--no-daemon",),  # a hook on the shared server cannot see that prompt, and would deliver too
    environment=("CODEX_HOME",),
    sniff_order=30,
    counts_clients=True,
    working_folder=working_folder,
    dialog_at_start=dialog_at_start,
)
