"""The command `tmbridge kindle`."""

from observer.cli.common import AgentName, Json, config_or_defaults, memory_of, say, say_json


def kindle(name: AgentName = None, as_json: Json = False) -> None:
    """Print the warm start: what a new session should read first."""
    config, warnings = config_or_defaults()
    start = memory_of(name, config, known=True).kindle(warnings)
    if as_json:
        say_json(start)
    else:
        say(start.text)
