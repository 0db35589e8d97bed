"""Pi: its transcript reader and its connector."""

from observer.programs.pi.connector import CONNECTOR
from observer.programs.pi.transcript import READER, stored
from observer.programs.registry import Program

PROGRAM = Program(
    reader=READER,
    connector=CONNECTOR,
    stored=stored,
    first_prompt=("{text}",),
    environment=("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"),
    sniff_order=15,
)
