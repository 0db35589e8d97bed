"""OpenCode: its transcript reader and its connector."""

from observer.programs.opencode.connector import CONNECTOR
from observer.programs.opencode.stored import stored
from observer.programs.opencode.transcript import READER
from observer.programs.program import Program

PROGRAM = Program(
    reader=READER,
    connector=CONNECTOR,
    stored=stored,
    first_prompt=("--prompt", "{text}"),
    environment=("OPENCODE_CONFIG_DIR",),
    sniff_order=10,
)
