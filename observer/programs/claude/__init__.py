"""Claude Code: its transcript reader and its connector."""

from observer.programs.claude.connector import CONNECTOR
from observer.programs.claude.transcript import READER
from observer.programs.program import Program

PROGRAM = Program(reader=READER, connector=CONNECTOR, environment=("CLAUDE_CONFIG_DIR",), sniff_order=60)
