"""The command `tmbridge explain`."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from observer.base.errors import BadUsage, Refused
from observer.cli.common import Json, ProfileName, SocketNames, Sockets, configured, say, say_json, say_table
from observer.redaction.masking import ScreenRedactor, printable, show_masks

if TYPE_CHECKING:
    from observer.config.schema import Config
    from triggers.view import Screen

SIZE_LIMIT = 1 << 20
SAVE_INTERVAL = 0.5


def explain(
    file: Annotated[Path | None, typer.Argument(help="A captured screen. Default: standard input.")] = None,
    target: Annotated[str | None, typer.Option("-t", "--target", help="A live session or pane.")] = None,
    save: Annotated[Path | None, typer.Option(help="Record the pane into this new file, as a redacted cast.")] = None,
    seconds: Annotated[int, typer.Option(min=1, max=600, help="How long --save records.")] = 20,
    sockets: Sockets = None,
    socket_names: SocketNames = None,
    profile: ProfileName = None,
    as_json: Json = False,
) -> None:
    """Say which rule matches which row of a screen, and why a look-alike does not."""
    from observer.config.schema import all_profiles
    from triggers import explain as rules
    from triggers.view import recognise

    _check_source(file, target, save)
    targets = [target] if target else None
    settings = configured(profile=profile, sockets=sockets, socket_names=socket_names, targets=targets)
    profiles = all_profiles(settings)
    if save:
        _record(settings, save, seconds)
    screen, program = next(_live(settings)) if target else (_saved(file), None)
    name = settings.profile or program
    if name:
        chosen = profiles[name]
    else:
        chosen = recognise(profiles.values(), screen) or profiles["generic"]
    view, findings = rules.explain(chosen, screen)
    if not view.recognised:
        state = "not recognised"
    elif view.dialog:
        state = "a dialog"
    else:
        state = "busy" if view.busy else "idle"
    if as_json:
        listed = [vars(finding) | {"text": show_masks(finding.text)} for finding in findings]
        say_json({"profile": chosen.name, "recognised": view.recognised, "state": state, "findings": listed})
        return
    say(f"profile {chosen.name}: {state}")
    rows = [(str(f.row), "yes" if f.counts else "no", f.kind, f.rule, f.why, show_masks(f.text)) for f in findings]
    if rows:
        say_table(("ROW", "COUNTS", "KIND", "RULE", "WHY", "TEXT"), rows)
    else:
        say("no rule matches, and nothing looks like one")


def _check_source(file: Path | None, target: str | None, save: Path | None) -> None:
    if save and not target:
        raise BadUsage("--save records a live pane; give -t TARGET")
    if (file and target) or (not file and not target and sys.stdin.isatty()):
        raise BadUsage("give either a FILE or -t TARGET")


def _saved(file: Path | None) -> Screen:
    from observer.sources.tmux.poller import LONGEST_ROW
    from triggers.blocks import cells
    from triggers.view import Screen

    try:
        with file.open("rb") if file and str(file) != "-" else sys.stdin.buffer as source:
            content = source.read(SIZE_LIMIT + 1)
    except OSError as error:
        raise BadUsage(f"{file}: {error.strerror}; save a screen with `tmux capture-pane -p`") from None
    if len(content) > SIZE_LIMIT:
        raise BadUsage("a screen may be at most 1 MB; for a recording, use `tmbridge replay`")
    rows = [row.rstrip()[:LONGEST_ROW] for row in printable(content.decode("utf-8-sig", "replace")).split("\n")]
    width = max(map(cells, rows))
    return Screen(ScreenRedactor().redact_rows(rows, width), width)


def _record(config: Config, path: Path, seconds: int) -> None:
    """Saves the target's screens as a cast. Ctrl-C or the pane's end stops it early, and what was recorded is kept."""
    from observer.sources.recordings.playback import cast_lines

    polls = _live(config)
    first, _ = next(polls)  # a wrong target is refused before the file is made

    def timed() -> Iterator[tuple[float, Screen]]:
        start = time.monotonic()
        yield 0.0, first
        for screen, _ in polls:
            elapsed = time.monotonic() - start
            yield round(elapsed, 2), screen
            if elapsed >= seconds:
                return

    try:
        path.touch(mode=0o600, exist_ok=False)
        typer.echo(f"recording for {seconds} s; read {path} before you send it to anyone", err=True)
        with path.open("w", encoding="utf-8") as file, suppress(KeyboardInterrupt):
            file.writelines(cast_lines(timed(), time.time()))
    except OSError as error:
        raise Refused(f"{path}: {error.strerror}; give --save a new file in a folder that exists") from None


def _live(config: Config) -> Iterator[tuple[Screen, str | None]]:
    """The target's screen and its program, again and again for as long as the pane lasts."""
    from observer.base.tmux import Tmux
    from observer.config.schema import all_profiles
    from observer.sources.tmux.poller import Poller
    from observer.sources.tmux.servers import sockets_of

    for socket in sockets_of(config):
        poller = Poller(Tmux(socket, config.tmux), config, all_profiles(config))
        shown = [sample for sample in poller.poll().samples if sample.screen]
        sample = min(shown, key=lambda each: each.occupant.agent is None, default=None)
        while sample and sample.screen:
            yield sample.screen, sample.occupant.agent.program if sample.occupant.agent else None
            time.sleep(SAVE_INTERVAL)
            pane = sample.pane.id
            sample = next((each for each in poller.poll(everything=True).samples if each.pane.id == pane), None)
        if shown:
            return
    raise Refused(f"no pane matches `{config.targets[0]}`; check the name, and give -S or -L for another tmux server")
