"""The commands that show what has happened: `log` and `tail`."""

from __future__ import annotations

import os
import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from observer.base.errors import BadUsage
from observer.base.paths import agent_folder, state_home
from observer.cli.common import AgentName, Json, agent_to_read, known_agents, moment_of, say, say_json, vault_for

if TYPE_CHECKING:
    from observer.state.records import Row
    from observer.store.capture_log import FileTail

PAUSE = 0.2
LOOK_FOR_AGENTS = 10  # rounds
WRAPPED = 50  # lines before the first shown, in which a forgotten text may begin


def log(
    name: AgentName = None,
    since: Annotated[str | None, typer.Option(help="Such as 90m, 2d or 2026-04-21T09:00.")] = None,
    until: Annotated[str | None, typer.Option(help="Likewise.")] = None,
    kind: Annotated[list[str] | None, typer.Option(help="An episode's kind or an event code.")] = None,
    importance: Annotated[str | None, typer.Option(help="high or standard.")] = None,
    handshakes: Annotated[bool, typer.Option("--handshakes", help="The earlier handshakes instead.")] = False,
    steps: Annotated[bool, typer.Option("--steps", help="Also tool calls and bookkeeping.")] = False,
    as_json: Json = False,
) -> None:
    """Print what happened to an agent, in time order, or its earlier handshakes."""
    from observer.state.forgetting import shown_row
    from observer.state.records import seconds
    from observer.store.agents import load_agent
    from observer.store.ledger import Ledger, Reading

    kinds = _known_kinds(kind)
    if importance not in (None, "high", "standard"):
        raise BadUsage("--importance: give high or standard")
    first = moment_of(since, "--since") if since else 0
    last = moment_of(until, "--until") if until else float("inf")
    home = state_home()
    name = agent_to_read(name)
    if handshakes:
        _handshakes(Path(agent_folder(home, name)), first, last, kinds, as_json)
        return
    tombstones = load_agent(home, name).state.tombstones
    ledger = Ledger(agent_folder(home, name))
    reading = Reading()
    known: dict[str, str] = {}  # the todos and the branch that were told: they are stored again and again
    told: list[tuple[float, Row, str]] = []
    for stored in ledger.rows(ledger.first_written_after(first), reading):
        its_kinds = {stored.event_code.lower(), stored.data.episode.kind if stored.data.episode else ""}
        if not first <= seconds(stored.timestamp) <= last or (kinds and not kinds & its_kinds):
            continue
        row = shown_row(stored, tombstones)
        if importance not in (None, row.importance):
            continue
        if as_json:
            say_json(row)
        elif steps or kinds or not _is_bookkeeping(row):
            told += _entries(row, steps, known)
    _print(sorted(told, key=lambda entry: entry[0]))
    if damaged := reading.damaged:
        segment = ledger.path(damaged[0][0].segment)
        typer.echo(f"tmbridge: {len(damaged)} damaged row(s) were skipped, from {segment} on", err=True)


def _is_bookkeeping(row: Row) -> bool:
    from observer.state.rows import NO_LONGER, NOTHING_NEW

    return row.event_code == "HEARTBEAT" or (row.event in (NO_LONGER, NOTHING_NEW) and not row.data.add)


def _print(entries: list[tuple[float, Row, str]]) -> None:
    """Prints the entries. On a terminal the words get the room of the event code, and none of them is broken."""
    from observer.cli.status_page import wrapped

    for at, row, text in entries:
        lead = time.strftime("%Y-%m-%d %H:%M:%S  ", time.localtime(at))
        if sys.stdout.isatty():
            text = "\n".join(wrapped(lead, text, shutil.get_terminal_size().columns))
        else:
            text = f"{lead}{row.event_code:<12}  {text}".replace("\n", "\n" + " " * 35)
        say(text, "yellow" if row.episode else None)


def _entries(row: Row, steps: bool, known: dict[str, str]) -> Iterator[tuple[float, Row, str]]:
    """The lines that tell of a row, each with its time.

    A row that only sums up its facts gives way to them, each at its own time.
    """
    from observer.state.fact_kinds import FACT_KINDS
    from observer.state.records import Fact, seconds
    from observer.state.rows import facts_row

    def is_told(fact: Fact) -> bool:
        policy = FACT_KINDS[fact.kind]
        repeats = fact.kind in ("task", "proposal") and any(each.kind == "prompt" for each in row.data.add)
        if fact.kind in ("todo", "branch"):
            key = fact.text if fact.kind == "todo" else ""
            repeats = known.get(key) == fact.text
            known[key] = fact.text
        return policy.logged and not repeats and (steps or policy.sort not in ("step", "tally"))

    at = seconds(row.timestamp)
    episode = row.data.episode
    sums_up = bool(row.data.add) and row.event == facts_row(row.data, at, row.source).event
    if not sums_up:
        yield at, row, f"{row.event} {episode.text}".rstrip() if episode and row.episode else row.event
    for fact in sorted(filter(is_told, row.data.add), key=lambda fact: fact.kind != "prompt"):
        if sums_up:
            label = fact.key if fact.kind == "call" and fact.key else FACT_KINDS[fact.kind].label
            yield fact.at, row, f"{label or fact.kind.title()}: {fact.whole or fact.text}"
        elif fact.whole or fact.text not in row.event:
            yield at, row, f"+ {fact.kind}: {fact.whole or fact.text}"


def _known_kinds(kind: list[str] | None) -> set[str]:
    from observer.state.records import EventCode
    from triggers.kinds import Kind

    kinds = {each.lower().replace("-", "_") for given in kind or () for each in given.split(",")}
    known = [each.lower() for each in (*get_args(Kind), *get_args(EventCode))]
    if unknown := kinds - set(known):
        raise BadUsage(f"--kind: `{unknown.pop()}` is not one of: {', '.join(known)}")
    return kinds


def _handshakes(folder: Path, first: float, last: float, kinds: set[str], as_json: bool) -> None:
    """Prints the dated copies. `forget` has already taken its text out of them."""
    from observer.state.records import stamp
    from observer.store.agents import dated_copies

    for copy in dated_copies(folder):
        if first - 1 <= copy.at <= last and (not kinds or copy.episode in kinds):
            text = copy.path.read_text(encoding="utf-8", errors="replace")
            if as_json:
                where = str(copy.path)
                say_json({"timestamp": stamp(copy.at), "episode": copy.episode, "path": where, "handshake": text})
            else:
                say(f"== {time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(copy.at))} {copy.episode}", "yellow")
                say(text)


def tail(
    name: Annotated[str | None, typer.Argument(help="The agent. Default: all.", autocompletion=known_agents)] = None,
    lines: Annotated[int, typer.Option("-n", "--lines", min=0, help="How many earlier lines to begin with.")] = 20,
    follow: Annotated[bool, typer.Option("--follow/--no-follow", "-f", help="Go on until Ctrl-C.")] = True,
    as_json: Json = False,
) -> None:
    """Follow what agents print, with episodes marked."""
    from observer.store.agents import agent_names, is_dormant

    home = state_home()
    only = name and agent_to_read(name)
    began = time.time()
    allows = vault_for(None, lenient=True).scope.allows

    def agents() -> list[str]:
        if only:
            return [only]
        return [
            each for each in agent_names(home) if allows(f"agent:{each}") and not is_dormant(home, each, time.time())
        ]

    with suppress(KeyboardInterrupt):
        logs = {each: _log_of(home, each, lines + WRAPPED) for each in agents()}
        # Later lines are newer than any `forget`.
        earlier = _by_time({each: _without_forgotten(home, each, log.new_lines()) for each, log in logs.items()})
        for line, agent in earlier[max(0, len(earlier) - lines) :]:
            _show(line, agent, not only, as_json, 0)
        for number in count(1) if follow else ():
            time.sleep(PAUSE)
            if number % LOOK_FOR_AGENTS == 0:
                logs = {each: logs.get(each) or _log_of(home, each, None) for each in agents()}
            for line, agent in _by_time({each: log.new_lines() for each, log in logs.items()}):
                _show(line, agent, not only, as_json, began)


def _log_of(home: str, agent: str, earlier_lines: int | None) -> FileTail:
    from observer.store.capture_log import LOG, FileTail

    return FileTail(os.path.join(agent_folder(home, agent), LOG), earlier_lines)


def _by_time(lines_of: Mapping[str, Iterable[str]]) -> list[tuple[str, str]]:
    """Several agents' lines in one order, each with its agent."""
    lines = [(line, agent) for agent, its_lines in lines_of.items() for line in its_lines]
    return sorted(lines, key=lambda pair: pair[0].partition(" ")[0])


def _without_forgotten(home: str, agent: str, lines: Iterable[str]) -> list[str]:
    from observer.state.forgetting import FORGOTTEN, forgotten_lines
    from observer.state.records import seconds
    from observer.store.agents import load_agent

    dated = []
    prefixes = []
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
