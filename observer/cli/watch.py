"""The command `tmbridge watch`."""

from functools import partial
from typing import Annotated

import typer

from observer.base.paths import state_home
from observer.cli.common import ConfigFile, ProfileName, SocketNames, Sockets, config_file, configured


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
    config: ConfigFile = None,
) -> None:
    """Run the daemon: watch agents in tmux and keep their handshakes."""
    from observer.config.load import config_path
    from observer.daemon.config_source import ConfigSource
    from observer.daemon.logging import start_logging
    from observer.daemon.loop import Daemon

    flags = {"name": name, "profile": profile, "handshake": handshake, "interval": interval}
    load = partial(configured, config, targets=targets, sockets=sockets, socket_names=socket_names, **flags)
    start_logging()
    raise typer.Exit(Daemon(state_home(), ConfigSource(str(config_path(config_file(config))), load)).run())
