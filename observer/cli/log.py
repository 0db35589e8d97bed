"""The command `tmbridge log`."""

import time
from pathlib import Path
from typing import Annotated, get_args

import typer

from observer.base.errors import BadUsage
from observer.base.paths import agent_folder, state_home
from observer.cli.common import AgentName, Json, agent_to_read, say, say_json
from observer.cli.moments import moment_of


def log(
    name: AgentName = None,
    since: Annotated[str | None, typer.Option(help="Such as 90m, 2d or 2026-04-21T09:00.")] = None,
    until: Annotated[str | None, typer.Option(help="Likewise.")] = None,
    kind: Annotated[list[str] | None, typer.Option(help="An episode's kind or an event code.")] = None,
    importance: Annotated[str | None, typer.Option(help="high or standard.")] = None,
    handshakes: Annotated[bool, typer.Option("--handshakes", help="The earlier handshakes instead.")] = False,
    as_json: Json = False,
) -> None:
    """Print an agent's ledger, oldest row first, or its earlier handshakes."""
    from observer.state.fact_kinds import FACT_KINDS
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
    for stored in ledger.rows(ledger.first_written_after(first), reading):
        its_kinds = {stored.event_code.lower(), stored.data.episode.kind if stored.data.episode else ""}
        if not first <= seconds(stored.timestamp) <= last or (kinds and not kinds & its_kinds):
            continue
        row = shown_row(stored, tombstones)
        if importance not in (None, row.importance):
            continue
        if as_json:
            say_json(row)
            continue
        moment = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds(row.timestamp)))
        say(f"{moment}  {row.event_code:<12}  {row.event}", "yellow" if row.episode else None)
        for fact in row.data.add:
            if FACT_KINDS[fact.kind].logged and (fact.whole or fact.text not in row.event):
                say(f"{'':35}+ {fact.kind}: {fact.whole or fact.text}")
    if reading.damaged:
        typer.echo(
            f"tmbridge: {len(reading.damaged)} damaged row(s) were skipped, from {ledger.path(reading.damaged[0][0].segment)} on",
            err=True,
        )


def _known_kinds(kind: list[str] | None) -> set[str]:
    from observer.state.records import EventCode
    from triggers.kinds import Kind

    kinds = {each.lower().replace("-", "_") for given in kind or () for each in given.split(",")}
    known = [each.lower() for each in (*get_args(Kind), *get_args(EventCode))]
    if unknown := kinds - set(known):
        raise BadUsage(f"--kind: `{unknown.pop()}` is not one of: {', '.join(known)}")
    return kinds


def _handshakes(folder: Path, first: float, last: float, kinds: set[str], as_json: bool) -> None:
    from observer.state.records import stamp
    from observer.store.history import dated_copies

    for copy in dated_copies(folder):
        if first - 1 <= copy.at <= last and (not kinds or copy.episode in kinds):
            text = copy.path.read_text(encoding="utf-8", errors="replace")
            if as_json:
                say_json(
                    {"timestamp": stamp(copy.at), "episode": copy.episode, "path": str(copy.path), "handshake": text}
                )
            else:
                say(f"== {time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(copy.at))} {copy.episode}", "yellow")
                say(text)
