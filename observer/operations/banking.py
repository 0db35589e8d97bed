"""The steps of `bank` around a person's review: open the offers, save the verdicts, export the result."""

import time

from observer.memory.bank import Bank
from observer.memory.chat.export import check_destination, export
from observer.memory.vault.reading import VaultReader, vault_folder
from observer.operations.agent_memory import AgentMemory
from observer.writer.requests import ApplyNotes, Record


def open_bank(memory: AgentMemory, export_to: str | None) -> Bank:
    """A bad export folder is refused here, before anyone has answered a question."""
    if export_to is not None:
        check_destination(memory.home, export_to)
    memory.submit(ApplyNotes(agent=memory.name))
    by = "person" if memory.caller.is_person else f"agent:{memory.caller.name or memory.name}"
    return Bank(
        memory.home, memory.config, memory.state, VaultReader(vault_folder(memory.home)).read(), time.time(), by
    )


def save_verdicts(memory: AgentMemory, bank: Bank) -> tuple[list[str], str | None]:
    """Writes the vault, then the ledger. Returns the new memories' paths, and a summary if anything was settled."""
    bank.now = time.time()
    added = bank.write()
    rows = bank.rows()
    if not rows:
        return added, None
    memory.submit(Record(agent=memory.name, row=rows[-1], before=rows[:-1]))
    return added, rows[-1].event


def bank_persons_notes(memory: AgentMemory) -> None:
    """Accepts what a person noted. All else waits as before."""
    bank = open_bank(memory, None)
    for offer in bank.offers:
        if offer.item.fact.kind == "note" and offer.item.fact.speaker == "user":
            offer.verdict = "accept"
    save_verdicts(memory, bank)


def export_memory(memory: AgentMemory, folder: str) -> list[str]:
    """Writes STATUS.md and MEMORY.md, and returns their paths."""
    project = memory.project()
    latest = memory.state.latest()
    if latest and project not in memory.state.capsules:
        project = latest.project
    return export(memory.state, project, memory.lasting_cache.lasting(memory.name, project), folder, time.time())
