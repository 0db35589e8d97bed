"""The agent programs that are known, by name."""

from __future__ import annotations

from observer.base.errors import BadUsage
from observer.delivery.settings.connector import Connector
from observer.programs.aider import connector as aider_connector
from observer.programs.aider import transcript as aider_transcript
from observer.programs.claude import connector as claude_connector
from observer.programs.claude import transcript as claude_transcript
from observer.programs.codex import connector as codex_connector
from observer.programs.codex import transcript as codex_transcript
from observer.programs.gemini import connector as gemini_connector
from observer.programs.gemini import transcript as gemini_transcript
from observer.programs.opencode import connector as opencode_connector
from observer.programs.opencode import transcript as opencode_transcript
from observer.sources.transcripts.reader import Reader

_READERS = {
    each.READER.program: each.READER
    for each in (opencode_transcript, gemini_transcript, codex_transcript, claude_transcript, aider_transcript)
}
_CONNECTORS = {
    each.CONNECTOR.program: each.CONNECTOR
    for each in (claude_connector, gemini_connector, codex_connector, opencode_connector, aider_connector)
}


def readers() -> dict[str, Reader]:
    return _READERS


def connectors() -> dict[str, Connector]:
    return _CONNECTORS


def connector_for(program: str) -> Connector:
    if program not in connectors():
        raise BadUsage(f"there is no connector for `{program}`; choose one of: {', '.join(connectors())}")
    return connectors()[program]
