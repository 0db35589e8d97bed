"""OpenCode: its transcript reader and its connector."""

from observer.programs.opencode.connector import CONNECTOR
from observer.programs.opencode.transcript import READER, stored
from observer.programs.registry import Program

PROGRAM = Program(
    reader=READER,
    connector=CONNECTOR,
    stored=stored,
    first_prompt=("--prompt", "{text}"),
    environment=("OPENCODE_CONFIG_DIR",),
    sniff_order=10,
)
