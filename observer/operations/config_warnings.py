"""What is valid in a config, but has no effect."""

from __future__ import annotations

from observer.base.errors import Problem
from observer.config.cues import cue_names
from observer.config.matching import unmatched_warnings
from observer.config.schema import Config
from observer.store.agents import agent_names, true_name


def config_warnings(home: str, config: Config) -> list[Problem]:
    """Warns of an `agents` key that matches no agent, and of an unknown cue.

    A key with a `target` makes its agent, and one that is an agent's earlier name still belongs to it.
    """
    keys = [key for key, settings in config.agents.items() if not settings.target and true_name(home, key) == key]
    warnings = unmatched_warnings(keys, agent_names(home)) if keys else []
    for name in config.cues:
        if name not in cue_names():
            warnings.append(
                Problem(f"config: there is no cue `{name}`", f"remove it, or choose one of: {', '.join(cue_names())}")
            )
    return warnings
