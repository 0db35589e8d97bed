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
    """A namespace in its one true spelling, with the config's aliases and an agent's earlier names followed."""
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
    """The namespace that a person means by `global`, `project`, `agent`, `project:PATH`, `agent:NAME` or an alias."""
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
        """The scope of an agent in a project. Its own namespace comes first."""
        if (reads := config.agent(agent).reads) is None:
            reads = config.reads
        readable = []
        for given in (f"agent:{agent}", *reads):
            namespace = resolved(home, config, project_namespace(project) if given == "project" else given)
            if ":" not in namespace and namespace not in (GLOBAL, "*"):  # an agent's bare name, perhaps an earlier one
                namespace = resolved(home, config, f"agent:{namespace}")
            readable.append(namespace)
        return cls(home, config, tuple(readable))

    def allows(self, namespace: str) -> bool:
        if namespace not in self._verdicts:
            true = resolved(self.home, self.config, namespace)
            # The first is the agent's own, and a name is never a pattern.
            patterns = self.readable if self.readable in (EVERYTHING, SHARED) else self.readable[1:]
            matches = any(each.endswith("*") and fnmatchcase(true, each) for each in patterns)
            self._verdicts[namespace] = matches or true in self.readable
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
    """The project that a command in `folder` is about.

    Outside any repository or known project that is the agent's latest. But by `writing` there, an agent that nobody
    watches begins a new one.
    """
    folder = storable(os.path.realpath(folder))
    broad = (os.path.realpath(os.path.expanduser("~")), "/")  # a folder under these is not thereby part of them
    known = [
        project
        for project, capsule in state.capsules.items()
        if (capsule.facts or project in state.fingerprints)
        and (folder == project or (is_inside(folder, project) and project not in broad))
    ]
    if found := repository_of(folder) or max(known, key=len, default=None):
        return found
    if writing and not state.seat and folder not in broad:
        return folder
    if last := state.latest() or state.seat:
        return last.project
    return next(iter(state.capsules), folder)
