"""Gives an agent the settings of every name that it has had. Pure."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec.structs import asdict, replace

from observer.config.matching import EVERY_AGENT, key_for, narrowness
from observer.config.schema import AgentSettings, Config


def with_aliases(config: Config, aliases: Mapping[str, str]) -> Config:
    """The config in which `agent(name)`, `notify` and `probes` know each agent by its present name.

    `aliases` gives the present name for each earlier one.
    """
    if not aliases:
        return config

    def present(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(aliases.get(name, name) for name in names)

    agents = dict(config.agents)
    for name in set(aliases.values()):
        earlier = sorted(alias for alias in aliases if aliases[alias] == name)
        if any(key_for(alias, config.agents) not in (None, EVERY_AGENT) for alias in earlier):
            agents[name] = _joined(config, [*earlier, name])
    return replace(
        config,
        agents=agents,
        notify=tuple(replace(each, agents=present(each.agents)) for each in config.notify),
        probes=tuple(replace(each, agents=present(each.agents)) for each in config.probes),
    )


def _joined(config: Config, names: list[str]) -> AgentSettings:
    """Whatever any of the names departs from `*` in. The narrower key wins, and then the later name."""
    general = config.agents.get(EVERY_AGENT, AgentSettings())
    joined = general
    for key in sorted(filter(None, (key_for(name, config.agents) for name in names)), key=narrowness):
        own = {field: value for field, value in asdict(config.agents[key]).items() if value != getattr(general, field)}
        joined = replace(joined, **own)
    return joined
