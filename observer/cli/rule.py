"""The commands `tmbridge rule ...`."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from observer.base.errors import BadUsage
from observer.cli.common import Json, known_agents, say, say_json, say_result, say_table, vault_for, warn_if_unknown

if TYPE_CHECKING:
    from observer.operations.rules import Rules

app = typer.Typer(help="Say a rule once, for every agent that it covers.", no_args_is_help=True)


def _rules() -> Rules:
    from observer.operations.rules import Rules

    return Rules(vault_for(None))


@app.command()
def add(
    text: Annotated[str, typer.Argument(help="The rule, in quotes, or the id of one to promote.", show_default=False)],
    everywhere: Annotated[bool, typer.Option("--global", help="For every project. Default: this one.")] = False,
    agent: Annotated[
        str | None, typer.Option(help="For this agent alone.", show_default=False, autocompletion=known_agents)
    ] = None,
    why: Annotated[str, typer.Option(help="The reason.", show_default=False)] = "",
    as_json: Json = False,
) -> None:
    """Add a standing rule. An agent's is a proposal."""
    if everywhere and agent is not None:
        raise BadUsage("give --global or --agent, not both")
    namespace = "global" if everywhere else None
    if agent is not None:
        namespace = f"agent:{agent}"
        warn_if_unknown(agent)
    rule, is_new = _rules().add(text, namespace, agent, why)
    if as_json:
        say_json({"rule": rule, "added": is_new and rule.status == "standing", "proposed": rule.status == "proposed"})
    elif rule.agent:
        say(f"proposed, and not in force until a person accepts it at `tmbridge bank {shlex.quote(rule.agent)}`")
    elif is_new:
        say(f"added {rule.id} ({rule.namespace}): {rule.text}")
        say("A watched, connected agent gets it with its next prompt.")
    else:
        say(f"already there: {rule.id} ({rule.namespace}): {rule.text}")


@app.command("list")
def list_(as_json: Json = False) -> None:
    """List the standing rules, and those that one agent was told or has proposed."""
    rules = _rules().listed()
    if as_json:
        say_json(rules)
        return
    if not rules:
        say('no rules yet; `tmbridge rule add "TEXT"` adds one')
        return
    rows = [
        (rule.id, f"{rule.status} ({rule.agent})" if rule.agent else rule.status, rule.namespace, rule.date, rule.text)
        for rule in rules
    ]
    say_table(("ID", "STATUS", "FOR", "SINCE", "RULE"), rows)
    if any(rule.agent for rule in rules):
        say("`tmbridge rule add ID` makes one a standing rule, and `tmbridge rule drop ID` drops it.")
    if any(rule.status == "past" for rule in rules):
        say("A `past` rule was said in an earlier session, and holds for no agent until you add it.")


@app.command()
def drop(
    rule: Annotated[str, typer.Argument(help="Its id, or words that only it holds.", show_default=False)],
    as_json: Json = False,
) -> None:
    """Drop a rule. The vault keeps it in its history."""
    dropped = _rules().drop(rule)
    say_result(as_json, {"dropped": dropped}, f"dropped {dropped.id} ({dropped.namespace}): {dropped.text}")
