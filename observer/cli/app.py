"""The commands, in the order and the groups in which `-h` shows them."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from observer import __version__
from observer.base.ours import AGENT_COMMANDS
from observer.base.paths import state_home
from observer.cli import (
    bank,
    common,
    config,
    connect,
    continuing,
    corrections,
    explain,
    importing,
    log,
    notes,
    reboot,
    replay,
    rule,
    service,
    setup,
    status,
    vault,
)

_EVERYDAY = {
    "setup", "status", "report", "kindle", "top", "log", "doctor",
    "say", "reboot", "continue", "restore", "forget", "rule", "recall",
}  # fmt: skip
_CONFIG_HELP = "The config file. Every command takes this, before or after its name."
_SHOW_ALL = "tmbridge.show_all"


class _Grouped(TyperGroup):
    """The top command group. Without a terminal the help has no boxes, and keeps its groups."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        """Prints the everyday commands.

        The others are hidden only meanwhile, so that the shell still completes them.
        """
        others = []
        if not ctx.meta.get(_SHOW_ALL):
            others = sorted(self.commands.keys() - _EVERYDAY)
        self.epilog = f"`tmbridge --help-all` describes the rest: {', '.join(others)}." if others else None
        for name in others:
            self.commands[name].hidden = True
        try:
            super().format_help(ctx, formatter)
        finally:
            for name in others:
                self.commands[name].hidden = False

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        panels = defaultdict(list)
        for name, command in self.commands.items():
            if not command.hidden:
                panels[getattr(command, "rich_help_panel", "")].append((name, command.get_short_help_str(200)))
        for panel, rows in panels.items():
            with formatter.section(panel):
                formatter.write_dl(rows)


app = typer.Typer(
    cls=_Grouped,
    help="Keeps an AI coding agent's working state across compactions, limits and crashes.",
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "terminal_width": 200, "max_content_width": 200},
    pretty_exceptions_enable=False,
    rich_markup_mode="rich" if sys.stdout.isatty() else None,
)


def _version(wanted: bool) -> None:
    if wanted:
        common.say(f"tmbridge {__version__}")
        raise typer.Exit


def _help_all(ctx: typer.Context, wanted: bool) -> None:
    if wanted:
        ctx.meta[_SHOW_ALL] = True
        typer.echo(ctx.get_help())
        raise typer.Exit


@app.callback()
def _options(
    ctx: typer.Context,
    config_file: Annotated[Path | None, typer.Option("--config", help=_CONFIG_HELP, show_default=False)] = None,
    _: Annotated[bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")] = False,
    _all: Annotated[
        bool, typer.Option("--help-all", callback=_help_all, is_eager=True, help="Show every command.")
    ] = False,
) -> None:
    if config_file and ctx.invoked_subcommand in AGENT_COMMANDS:
        from observer.agents.caller import refuse_an_agent, who_calls

        refuse_an_agent(who_calls(state_home()), f"give --config to `{ctx.invoked_subcommand}`", "leave it out")
    common.chosen_config[:] = [config_file] if config_file else []


_PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Start here": (
        continuing.continue_,
        setup.setup,
        service.watch,
        status.status,
        status.report,
        notes.kindle,
        replay.demo,
    ),
    "Look into it": (status.top, log.tail, log.log, setup.doctor, explain.explain, replay.replay),
    "Bring an agent back": (reboot.say_, reboot.reanchor, reboot.reboot, reboot.restore),
    "Correct it": (corrections.forget, corrections.rename, corrections.dismiss),
    "Say it on purpose": (notes.note, notes.fold, notes.claim, notes.release, notes.charter),
    "Keep what lasts": (bank.manifest, bank.bank, vault.recall, importing.protocol, importing.import_),
    "Set it up": (connect.connect, connect.disconnect, setup.uninstall, connect.hook, vault.mcp),
}
for panel, commands in _PANELS.items():
    for command in commands:
        # A note, a query or an answer may begin with a dash.
        settings = {"ignore_unknown_options": command in (notes.note, vault.recall, reboot.say_)}
        app.command(command.__name__.rstrip("_"), rich_help_panel=panel, context_settings=settings)(command)
app.add_typer(rule.app, name="rule", rich_help_panel="Say it on purpose")
app.add_typer(vault.app, name="vault", rich_help_panel="Keep what lasts")
app.add_typer(config.app, name="config", rich_help_panel="Set it up")
app.add_typer(service.app, name="service", rich_help_panel="Set it up")
