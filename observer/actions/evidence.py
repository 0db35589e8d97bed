"""Gathers what a launch plan is made from: the live job or the stored origin, the first prompt and a new login."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress

from msgspec.structs import replace

from observer.actions.plan import Conversation, LaunchEvidence, Plan
from observer.base.errors import Problem, Refused
from observer.base.files import on_disk
from observer.base.lineage import program_places
from observer.base.paths import agent_folder
from observer.base.tmux import NoServer, Tmux
from observer.config.schema import Config, all_profiles
from observer.redaction.masking import redact
from observer.sources.jobs import ShellJob, job_of
from observer.sources.processes import ProcessTable, is_alive
from observer.state.records import AgentState, Cursor, Seat
from observer.store.ledger import Ledger

CLEAR_LAG = 5  # seconds by which the screen may show a clear after the transcript has
START_LAG = 2  # by which a process's start may be reckoned late
LOGIN_TIMEOUT = 10
_PRINT_VARIABLES = "import json, os; print(chr(10) + 'tmbridge ' + json.dumps(dict(os.environ)))"


def live_job(tmux: Tmux, seat: Seat, config: Config) -> ShellJob | None:
    """The shell job in which the agent runs, or None if its process has ended."""
    if not (seat.pid and is_alive(seat.pid, seat.started)):
        return None
    server, _, root = (
        tmux.run("display", "-p", "-t", seat.pane, "#{pid}-#{start_time} #{pane_pid}").strip().partition(" ")
    )
    agent = ProcessTable().occupant(seat.pid, all_profiles(config).values()).agent
    if server != seat.server or not (root and agent):
        raise Refused(
            Problem(f"its process {seat.pid} runs on, and its pane is gone", "end it, and run `tmbridge restore`")
        )
    return job_of(agent, int(root), int(server.partition("-")[0]))


def evidence_of(
    home: str, state: AgentState, seat: Seat, job: ShellJob | None, variables: dict[str, str]
) -> LaunchEvidence:
    """Gathers the evidence for one agent. `variables` are its job's if it has one, else a new login's."""
    folder = on_disk(seat.folder or seat.project)
    if not os.path.isdir(folder):
        raise Refused(Problem(f"its folder {folder} is gone", "make it again, or run `tmbridge dismiss`"))
    origin = job.origin if job else replace(seat.origin, program=seat.runs)
    if not job:
        setup = tuple((name, on_disk(value)) for name, value in origin.setup)
        origin = replace(origin, command=_as_typed(origin.command), wrapper=_as_typed(origin.wrapper), setup=setup)
    stands_in = bool(state.handover and state.handover.seat.runs != seat.runs)
    prompts = _first_prompts(home, state.name, seat)
    return LaunchEvidence(state.name, origin, folder, variables, bool(job and job.environment), prompts, stands_in)


def conversation_of(cursor: Cursor | None, cleared_at: float = 0) -> Conversation:
    if not cursor:
        return Conversation(why_not="no conversation of its own is known")
    if not os.path.exists(cursor.path):
        return Conversation(why_not="its conversation is gone")
    if cursor.at < cleared_at - CLEAR_LAG:
        return Conversation(why_not="its conversation was cleared")
    return Conversation(cursor.session)


def check_installed(plan: Plan) -> None:
    name = plan.variables["TMBRIDGE_AGENT"]
    fix = f"install it, or set `agents.{name}.command` in config, or `commands.{plan.program}` for a fallback"
    named = os.path.join(plan.folder, plan.command[0]) if "/" in plan.command[0] else plan.command[0]
    if not shutil.which(named, path=plan.variables.get("PATH")):
        raise Refused(Problem(f"`{redact(plan.command[0])}` is not on the agent's PATH", fix))
    # An upgrade may have taken an interpreter's script away, and a move to a worktree changes what `../lib` means.
    scripts = program_places(list(plan.command))[1:]
    for place, word in enumerate(plan.command):
        is_path = word.startswith(("./", "../")) or (place in scripts and word.startswith("/"))
        if is_path and not os.path.exists(os.path.join(plan.folder, word)):
            cause = f"its command names {redact(word)}, which is not found from {plan.folder}"
            raise Refused(Problem(cause, f"set `agents.{name}.command` in config"))


def login_variables(tmux: Tmux) -> dict[str, str]:
    """What a new pane's shell would have once its start-up files have run. That is where a user keeps their keys."""
    variables = {name: value for name, value in os.environ.items() if name != "TMBRIDGE_AGENT"}
    with suppress(NoServer):
        lines = (line.partition("=") for line in tmux.run("show-environment", "-g").split("\n"))
        variables = {name: value for name, equals, value in lines if equals and name.isidentifier()}
        variables["SHELL"] = tmux.run("show-options", "-gv", "default-shell").strip()
    variables |= {"TMUX": f"{tmux.socket},0,0", "TMUX_PANE": "%-"}  # a start-up file then starts no tmux of its own
    found = _after_start_up(variables) or variables
    return {name: value for name, value in found.items() if name != "TERM"}  # the pane says what it is


def _after_start_up(variables: dict[str, str]) -> dict[str, str] | None:
    line = shlex.join([sys.executable, "-I", "-c", _PRINT_VARIABLES])
    with (
        suppress(OSError, ValueError),
        subprocess.Popen(
            [variables.get("SHELL") or "/bin/sh", "-l", "-i", "-c", line],
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as shell,
    ):
        timer = threading.Timer(LOGIN_TIMEOUT, os.killpg, (shell.pid, signal.SIGKILL))
        timer.start()
        try:
            # Not to its end: something that a start-up file has left running may hold the pipe open.
            printed = next((each for each in shell.stdout or () if each.startswith(b"tmbridge {")), None)
        finally:
            timer.cancel()
            shell.kill()
        return dict(json.loads(printed.partition(b" ")[2])) if printed else None
    return None


def _as_typed(words: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(on_disk, words))


def _first_prompts(home: str, name: str, seat: Seat) -> list[str]:
    """This run's first prompt, from each source. The ledger has it, however long ago that was."""
    ledger, since = Ledger(agent_folder(home, name)), seat.started - START_LAG
    found: dict[str, str] = {}
    for row in ledger.rows(ledger.first_written_after(since)):
        for fact in row.data.add:
            if fact.kind == "prompt" and fact.at >= since:
                found.setdefault(fact.source, fact.whole or fact.text)
        if "transcript" in found:
            break
    return list(found.values())
