"""The command `tmbridge tail`."""

import os
import time
from contextlib import suppress
from typing import Annotated

import typer

from observer.base.paths import agent_folder, state_home
from observer.cli.common import Json, agent_to_read, known_agents, say, say_json, vault_for

PAUSE = 0.2
LOOK_FOR_AGENTS = 10  # rounds
WRAPPED = 50  # lines before the first shown, in which a forgotten text may begin


def tail(
    name: Annotated[str | None, typer.Argument(help="The agent. Default: all.", autocompletion=known_agents)] = None,
    lines: Annotated[int, typer.Option("-n", "--lines", min=0, help="How many earlier lines to begin with.")] = 20,
    follow: Annotated[bool, typer.Option("--follow/--no-follow", "-f", help="Go on until Ctrl-C.")] = True,
    as_json: Json = False,
) -> None:
    """Follow what agents print, with episodes marked."""
    from itertools import count

    from observer.store.agents import agent_names, is_dormant
    from observer.store.capture_log import LOG
    from observer.store.file_tail import FileTail

    home = state_home()
    only = name and agent_to_read(name)
    began = time.time()
    allows = vault_for(None, lenient=True).scope.allows
    followers: dict[str, FileTail] = {}
    with suppress(KeyboardInterrupt):
        for number in count():
            if number % LOOK_FOR_AGENTS == 0:
                names = [only] if only else agent_names(home)
                names = [
                    each
                    for each in names
                    if only or (allows(f"agent:{each}") and not is_dormant(home, each, time.time()))
                ]
                followers = {
                    each: followers.get(each)
                    or FileTail(os.path.join(agent_folder(home, each), LOG), None if number else lines + WRAPPED)
                    for each in names
                }
            read = {each: list(follower.new_lines()) for each, follower in followers.items()}
            if not number:  # later lines are newer than any `forget`
                read = {each: _without_forgotten(home, each, earlier) for each, earlier in read.items()}
            fresh = sorted(
                ((line, each) for each, new in read.items() for line in new),
                key=lambda pair: pair[0].partition(" ")[0],
            )
            if not number:
                fresh = fresh[max(0, len(fresh) - lines) :]
            for line, each in fresh:
                _show(line, each, not only, as_json, began if number else 0)
            if not follow:
                return
            time.sleep(PAUSE)


def _without_forgotten(home: str, agent: str, lines: list[str]) -> list[str]:
    from observer.state.forgetting import FORGOTTEN, forgotten_lines
    from observer.state.records import seconds
    from observer.store.agents import load_agent

    dated, prefixes = [], []
    for line in lines:
        with suppress(ValueError):  # cut short, and not shown
            moment, sign, text = line.split(" ", 2)
            dated.append((seconds(moment), text))
            prefixes.append(f"{moment} {sign}")
    hidden = forgotten_lines(dated, load_agent(home, agent).state.tombstones)
    return [f"{prefixes[place]} {FORGOTTEN if place in hidden else text}" for place, (_, text) in enumerate(dated)]


def _show(line: str, agent: str, named: bool, as_json: bool, not_before: float) -> None:
    from observer.state.records import seconds
    from observer.store.capture_log import MARK

    moment, _, rest = line.partition(" ")
    marked = rest.startswith(MARK)
    text = rest.partition(" ")[2]
    try:
        at = seconds(moment)
    except ValueError:
        return  # the tail of a line that a full disk cut short
    if at < not_before - 60:  # an agent that came back after a week brings its old log
        return
    if as_json:
        say_json({"timestamp": moment, "agent": agent, "mark": marked, "text": text})
    else:
        prefix = f"{agent} " if named else ""
        say(f"{time.strftime('%H:%M:%S', time.localtime(at))} {prefix}{rest}", "yellow" if marked else None)
