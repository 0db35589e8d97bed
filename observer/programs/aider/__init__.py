"""aider: its transcript reader and its connector."""

from observer.programs.aider.connector import CONNECTOR
from observer.programs.aider.transcript import READER, stored
from observer.programs.registry import Program

PROGRAM = Program(reader=READER, connector=CONNECTOR, stored=stored, first_prompt=("--read", "{file}"), sniff_order=70)
