"""`tmbridge kindle`"""

from observer.cli.common import AgentName, Json, config_or_defaults, memory_of, say, say_json


def kindle(name: AgentName = None, as_json: Json = False) -> None:
    """Print the warm start: what a new session should read first."""
    config, warnings = config_or_defaults()
    kindled = memory_of(name, config, known=True).kindle(warnings)
    say_json(kindled) if as_json else say(kindled.text)
