"""Who may read and write which memory. `Scope.allows` is the one place that decides what a reader sees.

It guards against mix-ups, not against a process that can read the user's files.
"""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from observer.base.errors import BadUsage
from observer.base.files import storable
from observer.base.paths import with_tilde
from observer.base.project import is_inside, main_worktree, project_of, repository_of
from observer.config.schema import Config
from observer.memory.vault.memory import GLOBAL, Memory
from observer.state.records import AgentState
from observer.store.agents import true_name

EVERYTHING = ("*",)
SHARED = (GLOBAL, "project:*")


def project_namespace(project: str) -> str:
    """A project's namespace, with `~`, so that it is the same on a machine with another home."""
    return f"project:{with_tilde(main_worktree(project))}"


def resolved(home: str, config: Config, namespace: str) -> str:
    aliases = {_spelled(home, alias): target for alias, target in config.vault.aliases.items()}
    namespace = _spelled(home, namespace)
    for _ in aliases:  # an alias may name another
        namespace = _spelled(home, aliases.get(namespace, namespace))
    return namespace


def _spelled(home: str, namespace: str) -> str:
    sort, _, name = (part.strip() for part in namespace.partition(":"))
    if sort.lower() == "project" and name.startswith(("/", "~")):
        return f"project:{with_tilde(os.path.realpath(os.path.expanduser(name)))}"
    if sort.lower() == "agent" and name:
        return f"agent:{true_name(home, name)}"
    return GLOBAL if sort.lower() == GLOBAL else namespace


def chosen_namespace(home: str, config: Config, given: str, agent: str | None, project: str) -> str:
    """As a person names one: `global`, `project`, `agent`, `project:PATH`, `agent:NAME` or an alias."""
    short = {"project": project_namespace(project), "agent": f"agent:{agent}" if agent else ""}
    namespace = resolved(home, config, short.get(given, given))
    if namespace.startswith("project:") and os.path.isdir(path := os.path.expanduser(namespace[8:])):
        return resolved(home, config, project_namespace(project_of(path)))
    if namespace != GLOBAL and not (namespace.startswith(("project:", "agent:")) and namespace[-1] != ":"):
        known = ", ".join(["global", "project", "project:PATH", "agent:NAME", *config.vault.aliases])
        raise BadUsage(f"`{given}` is not a namespace here; choose one of: {known}")
    return namespace


@dataclass(frozen=True)
class Scope:
    """The namespaces that one reader may see."""

    home: str
    config: Config
    readable: tuple[str, ...]
    _verdicts: dict[str, bool] = field(default_factory=dict)

    @classmethod
    def of(cls, home: str, config: Config, agent: str, project: str) -> Scope:
        settings = config.agent(agent)
        listed = [
            project_namespace(project) if each == "project" else each
            for each in (config.reads if settings.reads is None else settings.reads)
        ]
        named = (resolved(home, config, each) for each in (f"agent:{agent}", *listed))
        return cls(
            home, config, tuple(each if ":" in each or each in (GLOBAL, "*") else f"agent:{each}" for each in named)
        )

    def allows(self, namespace: str) -> bool:
        if namespace not in self._verdicts:
            true = resolved(self.home, self.config, namespace)
            # The first is the agent's own, and a name is never a pattern.
            patterns = self.readable if self.readable in (EVERYTHING, SHARED) else self.readable[1:]
            self._verdicts[namespace] = true in self.readable or any(
                each.endswith("*") and fnmatchcase(true, each) for each in patterns
            )
        return self._verdicts[namespace]

    def owns(self, memory: Memory) -> bool:
        return resolved(self.home, self.config, memory.namespace) == self.readable[0]


def may_write(home: str, config: Config, agent: str | None, memory: Memory) -> bool:
    """Whether an agent may write this memory. What it may not write becomes a proposal."""
    if memory.namespace.startswith("agent:"):
        return resolved(home, config, memory.namespace) == f"agent:{agent}"
    owner = config.vault.owners.get(memory.type)
    return owner is None or true_name(home, owner) == agent


def project_for(state: AgentState, folder: str, writing: bool = False) -> str:
    """Outside any repository or known project it is the latest, unless an agent that nobody watches begins one there."""
    latest = state.latest()
    folder = storable(os.path.realpath(folder))
    broad = (os.path.realpath(os.path.expanduser("~")), "/")  # a folder under these is not thereby part of them
    known = [
        project
        for project, capsule in state.capsules.items()
        if (capsule.facts or project in state.fingerprints)
        and (folder == project or (is_inside(folder, project) and project not in broad))
    ]
    if latest:
        last = latest.project
    else:
        last = state.seat.project if state.seat else next(iter(state.capsules), folder)
    begins = writing and not state.seat and folder not in broad
    return repository_of(folder) or max(known, key=len, default=folder if begins else last)
