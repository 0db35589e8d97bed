"""The commands `tmbridge forget`, `rename` and `dismiss`."""

import shlex
import sys
import time
from typing import TYPE_CHECKING, Annotated

import typer

from observer.base.errors import BadUsage, Refused
from observer.base.paths import state_home
from observer.cli.common import (
    Json,
    Yes,
    agent_named,
    config_or_defaults,
    confirm,
    known_agents,
    memory_of,
    request,
    say,
    say_json,
    vault_for,
)
from observer.text.words import clip, one_line

if TYPE_CHECKING:
    from observer.operations.remains import Remnant

SHORTEST_PURGE = 4


def forget(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME] TEXT", help="Facts that hold TEXT are retired.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Retire every fact.")] = False,
    purge: Annotated[
        bool, typer.Option("--purge", help="Also blank the text in every file of ours, and search for it.")
    ] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Retire facts that are wrong, or that should not have been kept."""
    from observer.operations.remains import remains
    from observer.writer.requests import Forget

    words = list(words or [])
    text = "" if everything or not words else words.pop()
    if len(words) > 1 or not (everything or text.strip(" \t\n│┃…")):
        raise BadUsage("give [NAME] and either one TEXT, in quotes, or --all")
    if purge and text and len(text.strip()) < SHORTEST_PURGE:
        raise BadUsage(f"--purge cannot be undone, so it needs a text of at least {SHORTEST_PURGE} characters")
    name = agent_named(words[0] if words else None)
    if sys.stdin.isatty() and not (yes or as_json):
        _confirm_several(name, text)
    answer = request(Forget(agent=name, text=text, purge=purge), deadline=120)
    left = remains(state_home(), text) if purge and text else []
    if as_json:
        say_json(answer | ({"remains": [remnant._asdict() for remnant in left]} if purge else {}))
    else:
        _tell_forgotten(name, answer["forgotten"])
        _tell_what_remains(name, text, purge, left)
    if left:
        raise Refused(f"{len(left)} place(s) still hold the text; run their commands, and then this one again")


def _tell_forgotten(name: str, facts: list[dict[str, str]]) -> None:
    for fact in facts:
        say(f"forgot {_described(fact['kind'], fact['text'])}")
    if not facts:
        say(f"nothing was retired: no current fact of {name} holds that text. If its history does, that is now hidden")


def _tell_what_remains(name: str, text: str, purged: bool, left: "list[Remnant]") -> None:
    if left:
        for remnant in left:
            say(f"still in {remnant.place}: {remnant.why}\n  {remnant.command}")
    elif purged and text:
        say("purged: no file of ours holds it. The agent's own transcript, the pane and the system's journal may")
    elif purged:
        say(f"purged all that {name} said and was told. The vault, its own transcript and the pane are as they were")
    elif text:
        _tell_of_vault(text)


def _tell_of_vault(text: str) -> None:
    view = vault_for(None, lenient=True)
    for memory in view.read().memories.values():
        if text.lower() in memory.body.lower() and view.scope.allows(memory.namespace):
            say(f"the vault is yours to edit, and still holds it, in its git history too: {memory.path}")


def _described(kind: str, text: str) -> str:
    return f"{kind}: {clip(one_line(text), 200)}"


def _confirm_several(name: str, text: str) -> None:
    """Asks first if the text would retire more than one thing that was said."""
    from observer.writer.corrections import facts_holding

    facts = facts_holding(memory_of(name, config_or_defaults()[0]).state, text, time.time())
    # A request or a rule stands beside the message that it came from, and the two count as one.
    if len({fact.at for fact in facts}) > 1 or sum(fact.kind not in ("prompt", "reply") for fact in facts) > 1:
        say("\n".join(_described(fact.kind, fact.text) for fact in facts))
        confirm(f"Retire these {len(facts)} facts?", yes=False)


def rename(
    old: str,
    new: str,
    merge: Annotated[bool, typer.Option("--merge", help="The second name is an agent too: join the two.")] = False,
) -> None:
    """Give an agent another name. The old one stays as an alias."""
    from observer.writer.requests import Rename

    if not new.strip():
        raise BadUsage("the new name is empty")
    answer = request(Rename(agent=agent_named(old), new=new, merge=merge), deadline=120)
    if not merge:
        say(f"{old} is now {new}")
        return
    say(f"{old} and {new} are now one agent, {answer['name']}")
    if answer.get("running"):
        say(f"to hand it the joined handshake now: tmbridge reanchor {shlex.quote(answer['name'])}")


def dismiss(name: Annotated[str, typer.Argument(help="A stopped agent.", autocompletion=known_agents)]) -> None:
    """Take a stopped agent out of `status` and `restore`. Nothing is deleted."""
    from observer.writer.requests import Dismiss

    answer = request(Dismiss(agent=agent_named(name)))
    say(f"{answer['name']} is dismissed until it runs again; `status --all` still shows it")
