"""The commands that install, check and remove: `setup`, `doctor` and `uninstall`."""

import os
import shutil
import sys
from collections.abc import Callable
from functools import partial
from typing import Annotated

import typer

from observer.base.errors import Refused
from observer.base.paths import models_folder, state_home, with_tilde
from observer.cli import service
from observer.cli.common import (
    Json,
    Yes,
    config_file,
    configured,
    confirm,
    moment_of,
    say,
    say_json,
    set_progress_line,
    show_progress,
)
from observer.cli.connect import PERMITTED, make_changes

_COLOURS = {"ok": None, "note": None, "warn": "yellow", "fail": "red"}
Past = Annotated[
    str | None,
    typer.Option(metavar="SPAN", help="Only read the past sessions of a span, such as 2w.", show_default=False),
]


def setup(yes: Yes = False, kind: service.Kind = None, past: Past = None) -> None:
    """Connect your agent programs, install the service, offer the autopilot and a start at boot, and check it all."""
    from observer.programs.registry import connectors

    if past is not None:
        _offer_past(moment_of(past, "--past"), True)
        return
    found = [program for program in connectors() if shutil.which(program)]
    if found:
        say(f"Found: {', '.join(found)}.")
    else:
        say(f"None of {', '.join(connectors())} is on PATH; `tmbridge connect` one later.")
    if not sys.stdin.isatty():
        confirm("", yes)  # refuses without --yes
    steps: dict[str, Callable[[], None]] = {"programs": partial(_connect, found, yes)} if found else {}
    steps["service"] = partial(_offer_service, kind, yes)
    steps["autopilot"] = partial(_offer_autopilot, found, yes)
    steps["start with the machine"] = partial(_offer_start_at_boot, yes)
    steps["the last two weeks"] = partial(_offer_past, moment_of("2w", "--past"), yes)
    for title, step in steps.items():
        say(f"\n== {title}", "yellow")
        try:
            step()
        except (Refused, OSError) as error:
            say(f"skipped: {error}")
    say("\n== doctor", "yellow")
    doctor()


def _connect(programs: list[str], yes: bool) -> None:
    """As `connect`, with one question for all, and a line for each program in place of its diff."""
    from observer.delivery.settings.changes import BACKUP, connection, to_connect
    from observer.operations.connecting import record_choice
    from observer.programs.registry import connector_for

    offered = [program for program in programs if _offer(program)]
    if not offered:
        return
    say(f"An edited file is kept as *{BACKUP}. `tmbridge connect PROGRAM` shows the diff.")
    say(f"This also lets each run `tmbridge` with {PERMITTED} without asking; `connect --no-permission` does not.")
    chosen = offered if yes else _choose(offered)
    for program in offered:
        connector = connector_for(program)
        try:
            if program in chosen:
                make_changes(connector, to_connect(connector, permission=True))
                say(f"{program} is connected, by {connector.route}. This holds from its next start.")
            elif connection(connector) == "absent":
                record_choice(state_home(), program, wanted=False)
        except (Refused, OSError) as error:
            say(f"{program}: skipped: {error}")


def _offer(program: str) -> bool:
    """Prints a program's line of the list, and says whether there is anything to ask."""
    from observer.delivery.settings.changes import require_writable, to_connect
    from observer.programs.registry import connector_for

    try:
        changes = to_connect(connector_for(program), permission=True)
        require_writable(changes)
    except (Refused, OSError) as error:
        say(f"{program}: skipped: {error}")
        return False
    files = [f"{'create' if change.before is None else 'edit'} {with_tilde(change.path)}" for change in changes]
    say(f"{program}: {', '.join(files) or 'already connected'}")
    return bool(changes)


def _choose(offered: list[str]) -> list[str]:
    while True:
        words = typer.prompt(f"Connect which? (all, none, or some of: {' '.join(offered)})").lower()
        names: list[str] = words.replace(",", " ").split()
        if names in (["all"], ["y"], ["yes"]):
            return offered
        if names in (["none"], ["n"], ["no"]):
            return []
        if names and set(names) <= set(offered):
            return names


def _offer_service(kind: str | None, yes: bool) -> None:
    """Installs the service. One that is there already keeps its sockets and its config file."""
    from observer.service import choice
    from observer.service.manager import watch_options

    confirm("Install the service?", yes)
    earlier = choice.installed(state_home())
    service.install_with(kind, watch_options(earlier) if earlier else [])


def _offer_past(since: float, yes: bool) -> None:
    from observer.operations.past import read_past, unread_sessions

    home = state_home()
    settings = configured()
    if not (sessions := unread_sessions(home, settings, since)):
        say("There is no unread session from that time.")
        return
    projects = len({session.project for session in sessions})
    confirm(f"Read {len(sessions)} past session(s) in {projects} project(s), for `recall` and `rule list`?", yes)
    try:
        read = read_past(home, settings, sessions, show_progress)
    except KeyboardInterrupt:
        set_progress_line("")
        raise Refused("stopped; what was read is kept, and `tmbridge setup --past SPAN` reads the rest") from None
    for problem in read.unreadable:
        say(f"not read: {problem}")
    say(f"Read {read.sessions} session(s) of {len(read.agents)} project(s). `tmbridge recall WORDS` searches them.")
    say("`tmbridge rule list` shows the rules said there. No agent is given one until you keep it.")


def _offer_start_at_boot(yes: bool) -> None:
    """Offers a start with the machine.

    It changes the account beyond our own files, so only an answer switches it on, and `--yes` does not.
    """
    from observer.service import choice, crontab, systemd

    home = state_home()
    if not (manager := choice.installed(home)):
        raise Refused("the service is not installed")
    if manager.kind == "launchd":
        say("launchd starts it when you log in.")
        return
    with_systemd = manager.kind == "systemd"
    if not (systemd.lingers() if with_systemd else crontab.has_line()):
        how = "runs `loginctl enable-linger`" if with_systemd else "adds a line to your crontab"
        if yes or not typer.confirm(f"Start it with the machine? This {how}"):
            say("It does not start with the machine; `tmbridge doctor` says how it can.")
            return
        if with_systemd:
            systemd.enable_lingering()
        else:
            crontab.add_line(home)
    say("It starts with the machine.")


def _offer_autopilot(programs: list[str], yes: bool) -> None:
    """Offers the autopilot. It types into panes, so only an answer switches it on, and `--yes` does not."""
    from observer.config.template import add_to_config, autopilot_lines

    path = config_file()
    if any(each.resume or each.reanchor or each.fallback for each in configured().agents.values()):
        say(f"It is set in {path}.")
        return
    say("The autopilot tells an agent to carry on after a limit or a server's error, and points it to its handshake")
    say("after a compaction that no hook followed. It types only at an idle prompt, and answers no menu.")
    if yes or not typer.confirm("Switch it on for every agent?"):
        say(f"It stays off. To switch it on, put this in {path}:\n{autopilot_lines(None)}")
        return
    fallback = "none"
    while len(programs) > 1:
        question = f"If a limit lasts, move the agent's work until the reset to ({', '.join(programs)} or none)"
        fallback = typer.prompt(question, default="none")
        if fallback in (*programs, "none"):
            break
    add_to_config(path, autopilot_lines(None if fallback == "none" else fallback))
    say(f"It is on: see {path}.")


def doctor(as_json: Json = False) -> None:
    """Check tmux, the daemon, the service, each connection and each agent. Exits 1 if one fails."""
    from observer.operations.doctor import examine

    checks = examine(state_home(), configured)
    healthy = all(check.result != "fail" for check in checks)
    if as_json:
        say_json({"ok": healthy, "checks": checks})
    else:
        for check in checks:
            say(f"{check.result:<4}  {check.subject}: {check.detail}", _COLOURS[check.result])
            if check.fix:
                say(f"      fix: {check.fix}")
    raise typer.Exit(not healthy)


def uninstall(
    yes: Yes = False,
    purge: Annotated[bool, typer.Option("--purge", help="Also delete the memory, with the vault.")] = False,
) -> None:
    """Undo `setup`: remove the service and disconnect every program. The memory stays."""
    from observer.programs.registry import connectors

    home = state_home()
    say("This removes the service and disconnects every agent program. Your agents go on running.")
    if purge:
        say(f"It also deletes every handshake, ledger and the vault in {with_tilde(home)}. That cannot be undone.")
    confirm("Go ahead?", yes)
    succeeded = [_attempt(service.uninstall)]
    succeeded += [_attempt(partial(_disconnect, home, program)) for program in connectors()]
    if purge and all(succeeded):  # a second run needs the ledgers, which say where the standing files are
        succeeded.append(_attempt(partial(_purge, home)))
    say("\nWhat stays:")
    for line in _what_stays(home, purged=purge and all(succeeded)):
        say(f"  {line}")
    if not all(succeeded):
        raise Refused("some of it was not done, as said above; fix that, and run this again")


def _attempt(step: Callable[[], None]) -> bool:
    try:
        step()
    except (Refused, OSError) as error:
        say(f"not done: {error}", "red")
        return False
    return True


def _disconnect(home: str, program: str) -> None:
    from observer.operations.uninstall import disconnect_program
    from observer.programs.registry import connector_for

    if changes := disconnect_program(home, connector_for(program)):
        say(f"disconnected {program}: {', '.join(with_tilde(change.path) for change in changes)}")


def _purge(home: str) -> None:
    from observer.operations.uninstall import purge

    left = purge(home)
    say("deleted the memory")
    for path in left:
        say(f"left, since it is not provably ours: {with_tilde(os.path.join(home, path))}")


def _what_stays(home: str, purged: bool) -> list[str]:
    from observer.operations.status import current_report
    from observer.service import systemd

    kept = {
        home: "files that are not ours" if purged else "the memory; `tmbridge uninstall --purge` deletes it",
        models_folder(): "the model for `recall`",
        str(config_file()): "your config",
    }
    lines = [f"{with_tilde(path)}: {what}" for path, what in kept.items() if os.path.exists(path)]
    if not purged and (daemon := current_report(home).daemon).running:
        lines.append(f"a daemon that runs outside the service (pid {daemon.pid})")
    if systemd.lingers():
        lines.append("lingering, which other services may need; `loginctl disable-linger` ends it")
    return [
        *lines,
        "any lines for us in your tmux.conf, and blocks that your config had us write into your own files",
        "this program; with pipx, `pipx uninstall tmux-memory-bridge` removes it",
    ]
