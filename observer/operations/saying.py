"""`say`: a person's answer to an agent, typed from anywhere."""

from __future__ import annotations

from observer.actions.keyboard import Declined
from observer.actions.reboot import Rebooter
from observer.agents.caller import refuse_an_agent, who_calls
from observer.base.errors import BadUsage, Refused
from observer.config.schema import Config
from observer.redaction.masking import printable
from observer.store.agents import require_agent
from observer.text.words import one_line

LONGEST = 4000
_QUITS = ("exit", "quit", ":q", ":q!", ":wq", ":wq!")


def say_as_person(home: str, config: Config, name: str, text: str) -> str:
    """Types a person's words into an agent's input box, and returns the agent's present name."""
    refuse_an_agent(who_calls(home), "speak as the user", "ask the user to say it")
    text = one_line(printable(text))
    if not text or len(text) > LONGEST:
        raise BadUsage(f"give from 1 to {LONGEST:,} characters to say")
    if text.startswith(("/", "!")):  # a command may open a menu, or run in a shell
        raise BadUsage(f"a text that starts with `{text[0]}` is no answer; type a command in the agent's pane")
    if text.lower() in _QUITS:
        raise BadUsage(f"`{text}` by itself would end the agent's program; say it in more words")
    name = require_agent(home, name)
    try:
        Rebooter(home, name, config).say(text)
    except Declined as reason:
        raise Refused(f"nothing was typed: {reason}. Try again at an idle, empty prompt, or go to its pane") from None
    return name
