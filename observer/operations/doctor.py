"""Checks each link from tmux to the agent's model, and names the fix for one that is broken."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterator
from typing import Literal

import msgspec

from observer.base.errors import Problem, Refused
from observer.base.tmux import Tmux, TmuxError
from observer.config.schema import Config
from observer.delivery.settings.changes import connection, has_permission, lacking
from observer.delivery.settings.connector import HARMLESS, Connector
from observer.operations.connecting import declined, fallback_warning, obstacle_here
from observer.operations.status import AgentReport, Report, current_report
from observer.programs.registry import connectors
from observer.service import choice, crontab, systemd
from observer.sources.tmux.servers import default_socket


class Check(msgspec.Struct):
    """The result of one of `doctor`'s checks, with the fix if it needs one."""

    subject: str
    result: Literal["ok", "note", "warn", "fail"]
    detail: str
    fix: str | None = msgspec.field(default=None, name="mend")  # the released JSON key


def examine(home: str, load: Callable[[], Config]) -> list[Check]:
    """Runs every check. A broken config fails one, and the others then use the defaults."""
    try:
        config = load()
        checks = [Check("config", "ok", "valid")]
    except Refused as error:
        config = Config()
        checks = [Check("config", "fail", str(error), "edit it, then run `tmbridge config check`")]
    report = current_report(home, config=config)
    checks += [_tmux(config), *_daemon(report), *_service(home), *_connections(home, report)]
    for agent in report.agents if report.daemon.is_current else ():
        checks += _agent(agent)
        if warning := fallback_warning(home, agent, config):
            checks.append(_warning(f"agent {agent.name}", warning, "see `tmbridge reboot --dry-run --as PROGRAM`"))
    return checks


def _tmux(config: Config) -> Check:
    try:
        version = Tmux(default_socket(), config.tmux).run("-V").strip()
    except TmuxError as error:
        return Check("tmux", "fail", Problem.of(error).text, "install tmux 3.2 or later, or set `tmux` in config")
    if (found := re.search(r"(\d+)\.(\d+)", version)) and (int(found[1]), int(found[2])) < (3, 2):
        return Check("tmux", "fail", f"{version} is too old", "install tmux 3.2 or later")
    return Check("tmux", "ok", version)


def _daemon(report: Report) -> Iterator[Check]:
    if not report.daemon.running:
        yield Check("daemon", "fail", report.warnings[0].text, "`tmbridge service start`, or `tmbridge watch`")
        return
    if report.daemon.is_current:  # else the first warning names it
        yield Check("daemon", "ok", f"running (pid {report.daemon.pid}), release {report.daemon.version}")
    for warning in report.warnings:
        yield _warning("daemon", warning, "start or wake that tmux server, or set `sockets` in config")


def _service(home: str) -> Iterator[Check]:
    if not (manager := choice.installed(home)):
        yield Check("service", "warn", "not installed, so nothing restarts the daemon", "`tmbridge service install`")
    elif not manager.is_active():
        fix = f"`tmbridge service start`; see `{manager.logs}`"
        yield Check("service", "fail", f"{manager.kind}: not running", fix)
    else:
        yield Check("service", "ok", f"{manager.kind}: running")
    if manager and manager.kind == "systemd" and not systemd.lingers():
        yield Check("service", "warn", "no lingering, so it ends when you log out", "`loginctl enable-linger`")
    if manager and manager.kind == "tmux" and not crontab.has_line():
        yield Check("service", "note", "it does not start with the machine", f"in crontab: `{crontab.boot_line(home)}`")


def _connections(home: str, report: Report) -> Iterator[Check]:
    for program, connector in connectors().items():
        fix = f"`tmbridge connect {program}`"
        try:
            state = connection(connector)
            if state == "connected":
                yield from _connected(connector, fix)
            elif state == "outdated":
                yield Check(program, "fail", "connected to another installation or state folder", fix)
            elif program in declined(home):
                yield Check(program, "note", f"not connected, as you chose; {fix} connects it")
            elif shutil.which(program) or any(agent.program == program and agent.pid for agent in report.agents):
                yield Check(program, "warn", "not connected, so it will not read its handshake", fix)
        except Refused as error:
            yield Check(program, "fail", str(error).partition(". Fix")[0], f"fix that file, then {fix}")


def _connected(connector: Connector, fix: str) -> Iterator[Check]:
    program = connector.program
    lacks = lacking(connector)
    yield Check(program, "ok", f"connected by {connector.route}")
    if (obstacle := obstacle_here(connector)) and obstacle.cause == HARMLESS:
        yield Check(program, "note", obstacle.text)
    elif obstacle:
        yield _warning(program, obstacle, fix)
    if lacks:
        option = " --no-permission" if connector.permission() and not has_permission(connector) else ""
        renew = f"`tmbridge connect {program}{option}`"
        yield Check(program, "warn", f"an older `connect` lacks {', and '.join(lacks)}", renew)
    if connector.caveat:
        yield Check(program, "note", connector.caveat)


def _agent(agent: AgentReport) -> Iterator[Check]:
    subject = f"agent {agent.name}"
    name = shlex.quote(agent.name)
    is_read = agent.state in ("idle", "busy", "waiting")
    if is_read and agent.pane:
        yield Check(subject, "ok", f"the {agent.program} profile reads its screen")
    elif is_read:
        yield Check(subject, "ok", "it has no pane, and is followed by its hooks")
    elif agent.state == "unknown" and agent.pane and not any(warning.cause == "screen" for warning in agent.warnings):
        yield Check(subject, "warn", "its screen is not recognised just now", f"`tmbridge explain -t {agent.pane}`")
    if agent.transcript and os.path.exists(agent.transcript):
        yield Check(subject, "ok", f"bound to {agent.transcript}")
    elif agent.screen_only:
        fix = f"give it a prompt; `tmbridge connect {agent.program}` lets it name its own"
        read = "only the screen" if agent.pane else "nothing"
        yield Check(subject, "note", f"{read} is read; transcript: {agent.screen_only}", fix)
    for warning in (*agent.pending_operator_actions, *agent.warnings):
        yield _warning(subject, warning, f"see `tmbridge log {name}`")


def _warning(subject: str, warning: Problem, otherwise: str) -> Check:
    return Check(subject, "warn", warning.text, warning.fix or otherwise)
