"""The commands `tmbridge manifest` and `tmbridge bank`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from observer.base.errors import Refused
from observer.base.paths import with_tilde
from observer.cli.common import AgentName, Json, edited, memory_of, say, say_json, say_result

if TYPE_CHECKING:
    from observer.memory.bank import Bank, Offer, Stale, Verdict

_OFFER_VERDICTS: dict[str, Verdict] = {"drop": "drop", "later": "wait"}
_STALE_VERDICTS: dict[str, Verdict] = {"prune": "accept", "keep": "drop", "later": "wait"}


def manifest(name: AgentName = None, as_json: Json = False) -> None:
    """Print what waits to be banked, ready to paste into MEMORY.md and STATUS.md."""
    from observer.memory.manifest import render_manifest

    found = memory_of(name, known=True).manifest()
    say_result(as_json, found, render_manifest(found))


def bank(
    name: AgentName = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Accept every item. An agent's proposals still wait.")
    ] = False,
    export: Annotated[str | None, typer.Option(metavar="DIR", help="Then write STATUS.md and MEMORY.md there.")] = None,
    as_json: Json = False,
) -> None:
    """Decide what becomes lasting memory: accept, edit or drop each item."""
    from observer.memory.vault.reading import vault_folder
    from observer.operations.agent_memory import export_memory, open_bank, save_verdicts

    agent_memory = memory_of(name, known=True)
    if not yes and not (agent_memory.caller.is_person and sys.stdin.isatty()):
        raise Refused(
            "nothing was banked: this is a person's step, and there is no person's terminal to ask at; give --yes"
        )
    session = open_bank(agent_memory, export)
    if not as_json:
        _recap(session)
    if yes:
        session.accept_all()
    else:
        _review(session)
    added, summary = save_verdicts(agent_memory, session)
    exported = []
    if export is not None:
        exported = export_memory(memory_of(agent_memory.name), export)  # opened anew, to see what was just banked
    waiting = [offer for offer in session.offers if offer.verdict == "wait"]
    if as_json:
        left = [offer.text for offer in waiting]
        say_json({"agent": agent_memory.name, "by": session.by, "added": added, "waiting": left, "exported": exported})
        return
    say(summary or "Nothing was banked.")
    for path in (*(f"{vault_folder(session.home)}/{each}" for each in added), *exported):
        say(f"wrote {with_tilde(path)}")
    for offer in waiting:
        say(f"waits for a person: {offer.kind}: {offer.text}")


def _recap(session: Bank) -> None:
    from observer.memory.own_state import snapshot_of

    state = session.state
    if latest := state.latest():
        snapshot = snapshot_of(state, latest.project, session.now)
        say(f"{state.name} · {with_tilde(latest.project)} · {snapshot.timestamp}", "yellow")
        done = [fact.text for fact in sorted([*latest.of("done"), *latest.notes("done")], key=lambda fact: fact.at)]
        for label, items in (
            ("work", [snapshot.active_work]),
            ("done", done[-5:]),
            ("open", snapshot.open_items),
            ("lock", snapshot.locks),
        ):
            for item in filter(None, items):
                say(f"  {label}: {item}")
    say(f"{len(session.offers)} item(s) to decide on, and {len(session.stale)} that may be stale.")


def _choose(choices: list[str], default: str) -> str:
    """Asks for one of the choices, by its first letter or in full. `y` and `n` mean the first two."""
    meanings = {"y": choices[0], "yes": choices[0], "n": choices[1], "no": choices[1]}
    meanings |= {spelling: choice for choice in choices for spelling in (choice, choice[0])}
    question = ", ".join(f"[{choice[0]}]{choice[1:]}" for choice in choices)
    while (answer := typer.prompt(question, default=default).strip().lower()) not in meanings:
        continue
    return meanings[answer]


def _review(session: Bank) -> None:
    """Asks about each item. Nothing is written, and no lock is held, until all is answered."""
    for number, offer in enumerate(session.offers, 1):
        if offer.verdict == "wait":
            _review_offer(session, offer, f"{number}/{len(session.offers)}")
    for each in session.stale:
        _review_stale(each)


def _review_offer(session: Bank, offer: Offer, place: str) -> None:
    from observer.redaction.masking import redact
    from observer.state.notes import label_of

    fact = offer.item.fact
    similar = session.similar(offer)
    how = "noted" if fact.kind == "note" else "observed, said"
    who = "user" if fact.speaker == "user" else "agent"
    say(f"\n{place} {label_of(fact)} ({how} by the {who}), for {offer.namespace}", "yellow")
    older = similar[0].description if similar else ""
    for label, words in (
        ("", offer.text),
        ("Why: ", fact.why),
        ("Rejected: ", fact.rejected),
        ("Supersedes: " if similar and similar[1] else "Like: ", older),
    ):
        if words:
            say(f"  {label}{words}")
    choices = ["accept", "drop", "edit", "later"]
    if offer.kind != "charter":
        choices += ["global", "supersede"] if similar else ["global"]
    choice = _choose(choices, "accept")
    if choice == "edit":
        words = edited(offer.text) if "\n" in offer.text else typer.prompt("New text", offer.text, show_default=False)
        offer.text = redact(words).strip() or offer.text
    if choice == "global":
        offer.namespace = "global"
    offer.supersedes = similar[0] if similar and choice == "supersede" else None
    offer.verdict = _OFFER_VERDICTS.get(choice, "accept")


def _review_stale(stale: Stale) -> None:
    say(f"\nStale, since {stale.reason}", "yellow")
    say(f"  {stale.text}")
    choice = _choose(["prune", "keep", "later"], "prune" if stale.certain else "later")
    stale.verdict = _STALE_VERDICTS[choice]
