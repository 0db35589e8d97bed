"""The commands that run the daemon: `watch` and `service`."""

from __future__ import annotations

import os
import time
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from observer.base.errors import Refused
from observer.base.paths import state_home, with_tilde
from observer.cli.common import (
    Json,
    ProfileName,
    SocketNames,
    Sockets,
    chosen_config,
    config_file,
    configured,
    say,
    say_json,
)

if TYPE_CHECKING:
    from observer.service.manager import Manager

app = typer.Typer(help="Run the daemon under systemd, launchd or a tmux session of its own.", no_args_is_help=True)
Kind = Annotated[str | None, typer.Option(help="systemd, launchd or tmux. Default: what this machine has.")]
START_TIMEOUT = 20


@app.command()
def install(
    kind: Kind = None,
    then_start: Annotated[bool, typer.Option("--start/--no-start", help="Start it now.")] = True,
    sockets: Sockets = None,
    socket_names: SocketNames = None,
) -> None:
    """Install the service, and start it. It takes all else from the config file, which --config can name."""
    options = [word for socket in sockets or () for word in ("-S", os.path.abspath(socket))]
    options += [word for name in socket_names or () for word in ("-L", name)]
    install_with(kind, options, then_start)


def install_with(kind: str | None, options: list[str], then_start: bool = True) -> None:
    """Installs the service in place of any earlier one. `options` are those of `watch`."""
    from observer.service import choice, systemd
    from observer.service.manager import launch_for

    configured()
    home = state_home()
    if chosen_config:
        others = options[: options.index("--config")] if "--config" in options else options  # it is always the last
        options = [*others, "--config", str(config_file())]
    manager = choice.chosen(home, kind)
    if earlier := choice.installed(home):
        earlier.stop()
        earlier.uninstall()
    manager.install(launch_for(home, options))
    say(f"installed {with_tilde(manager.path)}")
    if then_start:
        start()
    if manager.kind == "systemd" and not systemd.lingers():
        say("to have it start with the machine and outlive your login, run `loginctl enable-linger`")


@app.command()
def start() -> None:
    """Start the service, and wait until the daemon answers."""
    manager = _installed()
    say(f"running under {manager.kind} (pid {start_and_wait(manager)}); its log: {manager.logs}")


def start_and_wait(manager: Manager) -> int | None:
    """Starts the service, and returns the daemon's pid once it answers."""
    from observer.operations.status import current_report

    home = state_home()
    if (daemon := current_report(home).daemon).running and not manager.is_active():
        raise Refused(
            f"a daemon (pid {daemon.pid}) is running outside the service; stop it, then `tmbridge service start`"
        )
    manager.start()
    give_up = time.monotonic() + START_TIMEOUT
    while not (daemon := current_report(home).daemon).running:
        if time.monotonic() > give_up:
            raise Refused(f"the service was started, but the daemon does not answer; see `{manager.logs}`")
        time.sleep(0.1)
    return daemon.pid


@app.command()
def restart() -> None:
    """Write the service anew for this installation, with the options that it had, and start it again."""
    renew(_installed())
    start()


def renew(manager: Manager) -> None:
    """Stops the service, and writes it anew for this installation."""
    from observer.service.manager import renewed_launch

    launch = renewed_launch(manager)
    manager.stop()
    manager.install(launch)


@app.command()
def stop() -> None:
    """Stop the service. Your tmux servers and agents go on."""
    _installed().stop()
    say("stopped")


@app.command()
def status(as_json: Json = False) -> None:
    """Say whether the service runs. Exits 1 if it does not."""
    from observer.operations.status import current_report
    from observer.service import choice

    manager = choice.installed(state_home())
    daemon = current_report(state_home()).daemon
    active = bool(manager and manager.is_active())
    if as_json:
        say_json({"installed": bool(manager), "kind": manager and manager.kind, "active": active, "daemon": daemon})
    else:
        state = "active" if active else "stopped"
        say(f"service: {manager.kind}, {state}; its log: {manager.logs}" if manager else "service: not installed")
        say(f"daemon: running (pid {daemon.pid})" if daemon.running else "daemon: not running")
    raise typer.Exit(not (active and daemon.running))


@app.command()
def uninstall() -> None:
    """Stop the service and remove it. The state stays."""
    from observer.service import choice, crontab

    if manager := choice.installed(state_home()):
        manager.stop()
        manager.uninstall()
    crontab.remove_line()
    say(f"removed {with_tilde(manager.path)}" if manager else "the service was not installed")


def _installed() -> Manager:
    from observer.service import choice

    if not (manager := choice.installed(state_home())):
        raise Refused("the service is not installed; run `tmbridge service install`")
    return manager


def watch(
    targets: Annotated[
        list[str] | None, typer.Option("-t", "--target", help="A session, a glob or a pane. Default: every agent.")
    ] = None,
    sockets: Sockets = None,
    socket_names: SocketNames = None,
    name: Annotated[str | None, typer.Option(help="The agent's name.")] = None,
    profile: ProfileName = None,
    handshake: Annotated[str | None, typer.Option(help="Also keep the handshake at the top of this file.")] = None,
    interval: Annotated[float | None, typer.Option(help="Seconds between polls. Default: 2.")] = None,
) -> None:
    """Run the daemon: watch agents in tmux and keep their handshakes. --config names its config file."""
    from observer.daemon.faults import start_logging
    from observer.daemon.file_events import ConfigSource
    from observer.daemon.loop import Daemon

    flags = {"name": name, "profile": profile, "handshake": handshake, "interval": interval}
    load = partial(configured, targets=targets, sockets=sockets, socket_names=socket_names, **flags)
    start_logging()
    raise typer.Exit(Daemon(state_home(), ConfigSource(str(config_file()), load)).run())
