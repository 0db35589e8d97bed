"""The access check: whose memory, and which part of the vault, the calling process may open."""

import os

from observer.agents.caller import who_calls
from observer.base.errors import BadUsage, Refused
from observer.base.notes import named
from observer.base.paths import agent_folder
from observer.config.schema import Config
from observer.memory.namespaces import EVERYTHING, SHARED, Scope
from observer.memory.vault.reading import vault_folder
from observer.memory.vault.view import VaultView
from observer.operations.agent_memory import AgentMemory
from observer.store.agents import agent_names, require_agent, true_name


def open_memory(home: str, config: Config, given: str | None, reading: bool = True, known: bool = False) -> AgentMemory:
    """Opens the named agent's memory, or else the caller's.

    With `reading`, an agent that names another must be allowed its namespace. With `known`, a typo is refused.
    """
    caller = who_calls(home)
    name = true_name(home, require_name(home, caller.name) if given is None and known else named(given, caller))
    is_expected = name in (*config.agents, caller.name) or os.path.isdir(agent_folder(vault_folder(home), name))
    if known and not is_expected:
        require_agent(home, name)
    asking = true_name(home, caller.name) if caller.name and not caller.is_person else name
    if reading and asking != name and not AgentMemory(home, config, asking, caller).scope().allows(f"agent:{name}"):
        raise Refused(
            f"`{asking}` may not read the memory of `{name}`; add `agent:{name}` to `agents.{asking}.reads` in config"
        )
    return AgentMemory(home, config, name, caller)


def open_vault(home: str, config: Config, agent: str | None) -> VaultView:
    """The vault as the named agent sees it, or else as the caller does."""
    caller = who_calls(home)
    if agent is None and (caller.is_person or not caller.name):
        return VaultView(home, config, caller, caller.name, Scope(home, config, SHARED if caller.pid else EVERYTHING))
    memory = open_memory(home, config, agent)
    return VaultView(home, config, caller, memory.name, memory.scope())


def require_name(home: str, name: str | None) -> str:
    """Returns the name, or raises an error that lists the known ones."""
    if not name:
        known = ", ".join(agent_names(home)) or "none yet"
        raise BadUsage(f"this command does not run under a watched agent, so give its NAME (known: {known})")
    return name
