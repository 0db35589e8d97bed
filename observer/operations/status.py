"""What `status` shows: from the daemon's memory while it runs, else from disk."""

from __future__ import annotations

import glob
import os
import time
from collections.abc import Iterator
from typing import Any

import msgspec

from observer import __version__
from observer.agents.stuck import call_in_words
from observer.agents.turns import open_question, turn_began
from observer.base import client
from observer.base.client import DAEMON_DOWN
from observer.base.errors import Problem, Refused
from observer.base.paths import HANDSHAKE, agent_folder
from observer.config.schema import Config
from observer.handshake.render import rules_left_out
from observer.handshake.sections import answered_by
from observer.memory.claims import held
from observer.memory.lasting import LastingMemoryCache
from observer.memory.lost import loss_warnings
from observer.memory.own_state import operator_actions
from observer.operations.needs import failed_handover, is_blocked, needs_of, shown_need
from observer.redaction.masking import printable
from observer.state.forgetting import is_forgotten
from observer.state.notes import with_notes
from observer.state.records import AgentState, Capsule, Seat, stamp
from observer.store.agents import agent_names, is_dormant, load_agent
from observer.text.words import clip, counted, one_line
from observer.writer.pending_notes import with_pending
from triggers.episodes import Episode
from triggers.kinds import EPISODE_KINDS, Kind

LONGEST_TASK = 300
RULES_AGE = 30  # seconds for which the vault's rules are not read again
NAMED_IN_LINE = 3


class EpisodeReport(msgspec.Struct):
    """One episode, as `status` shows it."""

    kind: Kind
    since: str
    resets_at: str | None
    until: str | None = None
    text: str | None = None  # the server's or the program's own words


class QuotaReport(msgspec.Struct):
    """One window of the account's allowance."""

    minutes: int
    used: int  # percent
    resets_at: str


class NextStep(msgspec.Struct):
    """What will get an agent past a limit or an error."""

    by: str  # program, resume, fallback, return, or operator
    at: str | None = None
    program: str | None = None  # that takes over


class AgentReport(msgspec.Struct, kw_only=True):
    """One agent, as `status` shows it."""

    name: str
    program: str | None = None
    state: str  # busy, idle, waiting, stopped, empty or unknown
    project: str | None
    pane: str | None = None
    socket: str | None = None
    pid: int | None = None
    remote: bool = False
    context_used: int | None
    episode: EpisodeReport | None
    handshake: str | None
    handshake_age: int | None
    warnings: list[Problem]
    needs_operator: list[str]
    recent: list[EpisodeReport]  # the latest episodes, ended ones too
    transcript: str | None = None
    screen_only: str | None = None  # why no transcript is read
    place: str | None = None  # of its pane, as session:window.pane
    options: list[str] = msgspec.field(default_factory=list)  # of the open dialog
    busy_since: str | None = None
    busy_in: str | None = None  # the call that has not returned
    locks: list[str] = msgspec.field(default_factory=list)
    pending_operator_actions: list[Problem] = msgspec.field(default_factory=list)
    folder: str | None = None
    branch: str | None = None
    task: str | None = None
    question: str | None = None  # with which its last turn ended
    stands_in_for: str | None = None  # the program that this one took over from
    stands_in_until: str | None = None  # when that one's limit resets
    quotas: list[QuotaReport] = msgspec.field(default_factory=list)
    next_step: NextStep | None = None
    shared_files: dict[str, list[str]] = msgspec.field(default_factory=dict)  # by path: who else has edits to it


class DaemonReport(msgspec.Struct):
    """Whether the daemon runs, and as which process."""

    running: bool
    pid: int | None = None
    version: str | None = None  # the releases before 0.3.0 give none
    installation: str | None = None
    replaced: bool = False  # its installation has changed since it started

    @property
    def is_current(self) -> bool:
        return self.version == __version__ and not self.replaced


class Report(msgspec.Struct):
    """All that `status` shows."""

    daemon: DaemonReport
    warnings: list[Problem]
    agents: list[AgentReport]
    dormant: int = 0  # agents left out, since they are dismissed or have been gone for a week


def agent_report(
    lasting_cache: LastingMemoryCache,
    state: AgentState,
    now: float,
    doing: str = "unknown",
    used: int | None = None,
    warnings: list[Problem] | None = None,
    carries_on: bool = False,
) -> AgentReport:
    """Describes an agent from its stored state, and from what the daemon sees of it if one runs."""
    latest = state.latest()
    folder = agent_folder(lasting_cache.home, state.name)
    project = _project_of(state)
    capsule = state.capsule(project or "")
    stops = (state.episodes[kind] for kind, row in EPISODE_KINDS.items() if row.stop and kind in state.episodes)
    episode = next(stops, None)
    stopped = episode is not None and episode.kind == "exit"
    warnings = [*(warnings or []), *_stored_warnings(state, folder)]
    actions = operator_actions(state) | _rule_review(lasting_cache, state, project)
    branch = capsule.newest("branch")
    report = AgentReport(
        name=state.name,
        state="stopped" if stopped else doing,
        project=project,
        context_used=used,
        episode=_shown(episode, state) if episode and not stopped else None,
        handshake=os.path.join(folder, HANDSHAKE) if latest else None,
        handshake_age=max(0, int(now - latest.updated)) if latest else None,
        warnings=warnings,
        needs_operator=[*needs_of(state, doing, now, carries_on), *actions, *(["check"] if warnings else [])],
        recent=[_shown(each, state) for each in state.recent],
        locks=held(state, project or "/"),
        pending_operator_actions=list(actions.values()),
        folder=project,
        branch=clip(one_line(branch.text), LONGEST_TASK) if branch else None,
        task=_task(capsule),
        question=open_question(state, doing),
    )
    if report.state == "busy":
        report.busy_since = stamp(began) if (began := turn_began(capsule)) else None
        calls = [call for call in capsule.of("doing") if call.tag != "interrupted"]
        report.busy_in = call_in_words(calls[-1]) if calls else None
    if state.seat:
        _add_seat(report, state, state.seat)
    return report


def _add_seat(report: AgentReport, state: AgentState, seat: Seat) -> None:
    """Fills in where the agent runs, and as which program."""
    report.program = seat.program
    report.remote = seat.remote
    report.folder = seat.folder or report.project
    if seat.pane:
        report.pane, report.socket = seat.pane, seat.socket
    if report.state != "stopped":
        report.pid = seat.pid or None
        if seat.pane and seat.window:
            report.place = f"{seat.tmux_session}:{seat.window}.{seat.pane_index}"
    if (handover := state.handover) and handover.seat.pid != seat.pid:
        report.stands_in_for = handover.seat.runs
        report.stands_in_until = stamp(handover.until) if handover.until else None


def _rule_review(lasting_cache: LastingMemoryCache, state: AgentState, project: str | None) -> dict[str, Problem]:
    if not project:
        return {}
    rules = lasting_cache.lasting(state.name, project, RULES_AGE).rules
    if not (left_out := rules_left_out(state.capsule(project), rules, lasting_cache.config.handshake_size)):
        return {}
    fix = "see `tmbridge rule list`, and drop those that no longer hold"
    return {"review": Problem(f"REVIEW: its handshake has no room for {counted(left_out, 'standing rule')}", fix)}


def _task(capsule: Capsule) -> str | None:
    """The newest request. A bare go-ahead or choice comes with what it answers."""
    if not (task := with_notes(capsule).newest("task")):
        return None
    answered = answered_by(capsule, task)
    return clip(one_line(f"{task.text} (to: {answered.text})" if answered else task.text), LONGEST_TASK)


def _project_of(state: AgentState) -> str | None:
    last = state.seat or state.latest()
    return last.project if last else next(iter(state.capsules), None)


def _stored_warnings(state: AgentState, folder: str) -> Iterator[Problem]:
    yield from map(Problem, state.losses)
    if os.path.isdir(aside := f"{folder}/aside") and (files := glob.glob("*", root_dir=aside)):
        kept = f"{len(files)} damaged or foreign file(s) kept in {aside} (such as {max(files)})"
        yield Problem(kept, "delete them once seen")
    if failure := failed_handover(state):
        yield failure


def words_of(episode: Episode, state: AgentState) -> str:
    """An episode's text on one line, unless it is forgotten."""
    if is_forgotten(episode.text, episode.at, state.tombstones):
        return ""
    return one_line(episode.text)


def _shown(episode: Episode, state: AgentState) -> EpisodeReport:
    until = stamp(episode.until) if episode.until else None
    return EpisodeReport(episode.kind, stamp(episode.at), episode.resets_at, until, words_of(episode, state) or None)


def by_urgency(report: Report) -> list[AgentReport]:
    """The agents: blocked ones first, then those with something to approve, and stopped ones last."""
    return sorted(
        report.agents,
        key=lambda agent: (not is_blocked(agent.needs_operator), not agent.needs_operator, agent.state == "stopped"),
    )


def status_line(report: Report) -> str:
    """The line for tmux's status bar. Each `#` is doubled, since tmux would take it for the start of a format."""
    needy = [agent for agent in by_urgency(report) if agent.needs_operator]
    running = sum(agent.state not in ("stopped", "empty") for agent in report.agents)
    if needy:
        verdict = "!"
        for agent in needy[:NAMED_IN_LINE]:
            verdict += f" {clip(one_line(printable(agent.name)), 16)}:{shown_need(agent.needs_operator[0])}"
        if len(needy) > NAMED_IN_LINE:
            verdict += f" +{len(needy) - NAMED_IN_LINE}"
    else:
        verdict = "! see status" if report.warnings and running else "ok"
    return f"{counted(running, 'agent')} {verdict}".replace("#", "##")


def _problem(_: type, sent: Any) -> Problem:
    return Problem(**sent) if isinstance(sent, dict) else Problem.of(sent)


def _ask(home: str, request: dict[str, object], deadline: float) -> Report:
    """Asks the daemon for a report. Of another release's answer, only what it says of the daemon itself is believed."""
    answer = client.ask(home, request, deadline)
    daemon = msgspec.convert(answer["daemon"], DaemonReport)
    report = Report(daemon, [], [])
    if daemon.version == __version__:
        report = msgspec.convert(answer, Report, dec_hook=_problem)
    if not daemon.is_current:
        report.warnings.insert(0, _outdated_warning(home, daemon))
    return report


def _outdated_warning(home: str, daemon: DaemonReport) -> Problem:
    from observer.service import choice

    if daemon.version == __version__:
        fault = f"still runs what was in {daemon.installation} before that changed"
    elif daemon.version:
        fault = f"is release {daemon.version} from {daemon.installation}, and this command is {__version__}"
    else:
        fault = f"is of an earlier release than this command, which is {__version__}"
    manager = choice.installed(home)
    if manager and manager.is_active():
        fix = "run `tmbridge service restart`"
    else:
        fix = f"end it with `kill {daemon.pid}`, then run `tmbridge {'service restart' if manager else 'watch'}`"
    return Problem(f"the daemon (pid {daemon.pid}) {fault}", fix)


def current_report(home: str, deadline: float = 3, everything: bool = False, config: Config | None = None) -> Report:
    """The daemon's report, or else one made from disk and `config`. `everything` includes dormant agents."""
    try:
        report = _ask(home, {"op": "status", "everything": everything}, deadline)
        if report.daemon.version == __version__:
            return report
    except client.NoDaemon:
        report = Report(DaemonReport(running=False), [DAEMON_DOWN], [])
    except Refused as error:
        report = Report(DaemonReport(running=False), [Problem.of(error)], [])
    report.warnings += loss_warnings(home)
    lasting_cache = LastingMemoryCache(home, config or Config())
    for name in agent_names(home):
        if is_dormant(home, name, time.time()) and not everything:
            report.dormant += 1
            continue
        try:
            state = with_pending(lasting_cache, name)
            if state.dismissed and not everything:
                report.dormant += 1
            else:
                report.agents.append(agent_report(lasting_cache, state, time.time()))
        except (Refused, OSError) as error:
            report.warnings.append(Problem.of(error).about(name))
    return report


def warnings_for(home: str, name: str) -> list[Problem]:
    """What a reader of this agent's handshake should know about its health."""
    try:
        report = _ask(home, {"op": "status", "agent": name}, 1)
    except client.NoDaemon:
        return [DAEMON_DOWN, *map(Problem, load_agent(home, name).state.losses)]
    except Refused as error:
        return [Problem.of(error)]
    return [*report.warnings, *(warning for agent in report.agents if agent.name == name for warning in agent.warnings)]
