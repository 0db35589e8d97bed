"""goose: its transcript reader and its connector."""

from observer.programs.goose.connector import CONNECTOR
from observer.programs.goose.transcript import READER, stored
from observer.programs.registry import Program

# It is asked before OpenCode, which takes any SQLite database for its own.
PROGRAM = Program(
    reader=READER,
    connector=CONNECTOR,
    stored=stored,
    first_prompt=("run", "--interactive", "--text", "{text}"),
    environment=("GOOSE_PATH_ROOT",),
    sniff_order=5,
)
