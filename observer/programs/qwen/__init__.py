"""Qwen Code: its transcript reader and its connector."""

from observer.programs.qwen.connector import CONNECTOR
from observer.programs.qwen.sessions import stored
from observer.programs.qwen.transcript import READER
from observer.programs.registry import Program

# Its rows have the keys by which Claude Code's are known, so it is asked earlier.
PROGRAM = Program(
    reader=READER,
    connector=CONNECTOR,
    stored=stored,
    first_prompt=("-i", "{text}"),
    environment=("QWEN_HOME", "QWEN_RUNTIME_DIR"),
    sniff_order=40,
)
