"""The MCP server. No tool takes an agent's name, and none banks."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Literal, ParamSpec

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from observer.agents.caller import who_calls
from observer.base.errors import Refused
from observer.base.notes import drop_note, named
from observer.base.paths import state_home
from observer.cli.common import configured, memory_of, request
from observer.memory.manifest import render_manifest
from observer.memory.recall import search
from observer.memory.vault.reading import shown_vault
from observer.memory.vault.view import find, render_memory
from observer.operations.agent_memory import AgentMemory, apply_waiting_notes
from observer.operations.ownership import require_own
from observer.store.agents import true_name
from observer.writer.requests import Flush

P = ParamSpec("P")
Kind = Literal["decision", "state", "open", "done", "next", "rule", "lesson", "backlog", "reference"]


def _identity(given: str | None) -> str:
    """The name of the agent that the server is for.

    A server in a program's own settings is given none, and takes that of the agent above it.
    """
    home = state_home()
    if given is None and not who_calls(home).name:
        with suppress(Refused):
            request(Flush(), deadline=3)  # that agent may have started since the last poll
    return memory_of(named(given, who_calls(home))).name


def _tool(server: MCPServer, read_only: bool) -> Callable[[Callable[P, str]], Callable[P, str]]:
    """A decorator that registers a tool, whose errors then reach the model in our own words."""

    def register(function: Callable[P, str]) -> Callable[P, str]:
        @wraps(function)
        def explained(*arguments: P.args, **keywords: P.kwargs) -> str:
            try:
                return function(*arguments, **keywords)
            except (Refused, OSError) as error:
                raise ToolError(str(error)) from None

        hints = ToolAnnotations(read_only_hint=read_only, destructive_hint=False, open_world_hint=False)
        return server.tool(annotations=hints, structured_output=False)(explained)

    return register


def serve(agent: str | None) -> None:
    """Answers on standard input and output until the client leaves."""
    name = _identity(agent)
    home = state_home()
    server = MCPServer(
        "tmbridge", instructions=f"The memory of the agent {name}. Call kindle first.", log_level="WARNING"
    )

    def agent_memory() -> AgentMemory:
        return AgentMemory(home, configured(), true_name(home, name), who_calls(home)._replace(is_person=False))

    @_tool(server, read_only=True)
    def kindle() -> str:
        """Your warm start: your own state, the memory index, the charter and where the work stopped."""
        return agent_memory().kindle().text

    @_tool(server, read_only=False)
    def note(kind: Kind, text: str, why: str = "", rejected: str = "") -> str:
        """Keep something on purpose. `done` closes the open item with the same words. A `rule` is only a proposal."""
        asking = agent_memory()
        require_own(home, asking.caller, asking.name)
        return drop_note(home, asking.name, asking.caller, kind, text, why, rejected)

    @_tool(server, read_only=True)
    def recall(query: str, limit: int = 10) -> str:
        """Search lasting memory, your ledger and your earlier handshakes. Each hit has its source and date."""
        apply_waiting_notes(scope := agent_memory().scope())
        found = search.recall(scope, query, min(max(limit, 1), 100))
        return "\n".join([search.render_hits(found) or "no hits", *found.warnings])

    @_tool(server, read_only=True)
    def read_memory(name: str) -> str:
        """One memory in full, by the path that `recall` gives or by its name."""
        vault = shown_vault(home).read()
        return render_memory(vault, find(vault, name, agent_memory().scope().allows), time.time())

    @_tool(server, read_only=False)
    def claim(files: list[str]) -> str:
        """Take files before you change them. Fails, and names the holder, if another agent has one."""
        return f"claimed {', '.join(agent_memory().claim(files)['claimed'])}"

    @_tool(server, read_only=False)
    def release() -> str:
        """Give up your claims. Fails, and keeps them, if a protected file changed without a claim."""
        return f"released {', '.join(agent_memory().release()['released']) or 'nothing'}"

    @_tool(server, read_only=True)
    def manifest() -> str:
        """What waits for a person to bank, and what is still open."""
        return render_manifest(agent_memory().manifest())

    server.run()
