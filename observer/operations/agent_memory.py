"""The operations on one agent's memory, which the commands and the MCP server share, and the steps of `bank`."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from observer.agents.caller import refuse_an_agent
from observer.base.errors import BadUsage, Problem, Refused
from observer.base.notes import Caller
from observer.base.project import repository_of
from observer.config.schema import Config
from observer.handshake.budget import Budget
from observer.handshake.render import render_handshake
from observer.memory.bank import Bank
from observer.memory.chat.export import check_destination, export
from observer.memory.freshness import staleness
from observer.memory.lasting import LastingMemoryCache
from observer.memory.left_work import left_work
from observer.memory.manifest import Manifest, manifest_of
from observer.memory.namespaces import Scope, project_for
from observer.memory.own_state import StateSnapshot, snapshot_of
from observer.memory.vault.reading import VaultReader, vault_folder
from observer.memory.warm_start import WHOLE_SIZE, warm_start
from observer.operations.ownership import require_own
from observer.operations.status import warnings_for
from observer.sources.project_files import take_fingerprints
from observer.state.records import AgentState, Claim, Fingerprints
from observer.store.agents import agents_with_notes
from observer.writer.pending_notes import with_pending
from observer.writer.requests import ApplyNotes, Record, Release, Request, TakeClaims
from observer.writer.writer import submit

MOST_CLAIMED = 1000


class WarmStart(msgspec.Struct):
    """What `kindle` returns: the warm start's text and its parts."""

    agent: str
    project: str
    warnings: list[str]
    handshake: str | None
    charter: str | None
    state_snapshot: StateSnapshot
    text: str


@dataclass
class AgentMemory:
    """One agent's memory, opened for one caller."""

    home: str
    config: Config
    name: str
    caller: Caller

    @cached_property
    def lasting_cache(self) -> LastingMemoryCache:
        return LastingMemoryCache(self.home, self.config)

    @cached_property
    def state(self) -> AgentState:
        return with_pending(self.lasting_cache, self.name)

    def project(self, writing: bool = False) -> str:
        return project_for(self.state, os.getcwd(), writing)

    def scope(self) -> Scope:
        # A repository decides by itself, which spares a search the reading of the ledger.
        return Scope.of(self.home, self.config, self.name, repository_of(os.getcwd()) or self.project())

    def submit(self, request: Request) -> dict[str, Any]:
        return submit(self.home, lambda: self.config, request, 60)

    def kindle(self, health: tuple[Problem, ...] = ()) -> WarmStart:
        health = (*health, *warnings_for(self.home, self.name))
        state = self.state
        project = self.project()
        now = time.time()
        capsule = state.capsule(project)
        lasting = self.lasting_cache.lasting(self.name, project)
        warnings = [*staleness(capsule, self.config.boards), *map(str, health)]
        size = self.config.handshake_size
        handshake = None
        if capsule.facts or capsule.reason:
            handshake = render_handshake(self.name, capsule, now, Budget.of(size), rules=lasting.rules)
        left = left_work(self.home, state, project)
        text = warm_start(state, project, now, warnings, handshake or "", lasting, size, "start", WHOLE_SIZE, left)
        warnings += lasting.warnings
        return WarmStart(
            self.name, project, warnings, handshake, lasting.charter or None, snapshot_of(state, project, now), text
        )

    def manifest(self) -> Manifest:
        return manifest_of(self.state)

    def claim(self, files: list[str]) -> dict[str, Any]:
        require_own(self.home, self.caller, self.name)
        if not 0 < len(files) <= MOST_CLAIMED or not all(file.isprintable() and file for file in files):
            raise BadUsage(f"give 1 to {MOST_CLAIMED} files or folders, with printable names")
        project = self.project(writing=True)
        now = time.time()
        paths = dict.fromkeys(os.path.realpath(os.path.expanduser(file)) for file in files)
        claims = [Claim(path, project, now, self.caller.pid) for path in paths]
        if project in self.state.fingerprints:
            taken = Fingerprints(now)
        else:
            taken = take_fingerprints(project, self.config.protected)
        return self.submit(TakeClaims(agent=self.name, claims=claims, fingerprints=taken))

    def release(self, force: bool = False) -> dict[str, Any]:
        require_own(self.home, self.caller, self.name)
        if not self.caller.name and any(claim.pid != self.caller.pid for claim in self.state.claims.values()):
            refuse_an_agent(self.caller, "free claims that it did not take", f"ask a person to release {self.name}'s")
        if not self.state.claims:
            return {"released": [], "unclaimed": []}
        now = {project: take_fingerprints(project, before.globs) for project, before in self.state.fingerprints.items()}
        if self.caller.is_person:
            who = "a person"
        elif self.caller.name:
            who = f"the agent {self.caller.name}"
        else:
            who = "a script or an agent"
        return self.submit(Release(agent=self.name, fingerprints=now, forced_by=who if force else ""))


def apply_waiting_notes(scope: Scope) -> None:
    """Takes pending notes into the ledgers, since a search reads only those.

    Notes that cannot be applied just now are found by the next search.
    """
    for name in agents_with_notes(scope.home):
        if scope.allows(f"agent:{name}"):
            with suppress(Refused, OSError):
                submit(scope.home, lambda: scope.config, ApplyNotes(agent=name, may_be_unfinished=True), 3)


def open_bank(memory: AgentMemory, export_to: str | None) -> Bank:
    """Gathers what there is to decide on.

    A bad export folder is refused here, before anyone has answered a question.
    """
    if export_to is not None:
        check_destination(memory.home, export_to)
    memory.submit(ApplyNotes(agent=memory.name))
    by = "person" if memory.caller.is_person else f"agent:{memory.caller.name or memory.name}"
    vault = VaultReader(vault_folder(memory.home)).read()
    return Bank(memory.home, memory.config, memory.state, vault, time.time(), by)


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
