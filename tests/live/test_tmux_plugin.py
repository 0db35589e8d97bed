"""What a person sees in an attached client: the TPM plugin, and a notification."""

import shlex
from pathlib import Path

import pytest
from world import wait_for

from observer.base.tmux import Tmux
from observer.config.schema import Receiver
from observer.delivery.notifications import notify

PLUGIN = Path(__file__).parents[2] / "tmbridge.tmux"


@pytest.fixture
def terminal(world):
    """Another server, whose only pane is a client of the world's."""
    world.tmux.session("work")
    outer = world.server()
    outer.session("terminal", "tmux", "-S", world.tmux.socket, "attach")
    wait_for(lambda: world.tmux("list-clients"))
    return outer


def test_the_plugin_fills_the_status_line_binds_the_popup_and_changes_nothing_else(world, terminal):
    tmux = world.tmux

    def load():
        tmux("run-shell", shlex.quote(str(PLUGIN)))

    def settings():
        return {
            *tmux("show-options", "-g").splitlines(),
            *map(" ".join, map(str.split, tmux("list-keys").splitlines())),
        }

    before = settings()
    load()
    assert [line.split()[0] for line in settings() ^ before] == ["@tmbridge-command"]
    command = world.root / "it's (100%) #1"
    command.write_text('#!/bin/sh\necho "ran $1"\n[ "$1" != top ]\n')
    command.chmod(0o755)
    tmux("set", "-g", "@tmbridge-command", command)
    tmux("set", "-g", "@tmbridge-popup-key", "T")
    tmux("set", "-g", "status-right", r"<#{tmbridge_status}> & $x\;")
    load()
    once = settings()
    load()
    assert settings() == once
    wait_for(lambda: "<ran status> & $x;" in terminal.screen("terminal"))
    terminal("send-keys", "-t", "terminal", "C-b", "T")
    wait_for(lambda: "ran top" in terminal.screen("terminal"))


def test_a_notification_reaches_the_client(world, terminal):
    values = {"TMBRIDGE_MESSAGE": "shop: 100% #(used)", "TMBRIDGE_EPISODE": "rate_limit"}
    assert notify(Receiver(tmux=True), Tmux(world.tmux.socket), values) is None
    wait_for(lambda: "tmbridge: shop: 100% #(used)" in terminal.screen("terminal"))
