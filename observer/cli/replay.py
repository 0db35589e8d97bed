"""The command `tmbridge replay`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from observer.base.errors import BadUsage, Refused
from observer.cli.common import ConfigFile, Json, ProfileName, configured, say, say_json


def replay(
    cast: Annotated[Path | None, typer.Argument(help="An asciicast, plain or gzipped.")] = None,
    transcripts: Annotated[
        list[Path] | None, typer.Option("--transcript", help="The program's own transcript.")
    ] = None,
    profile: ProfileName = None,
    as_json: Json = False,
    config: ConfigFile = None,
) -> None:
    """Run the pipeline over a recording, in virtual time. Nothing is stored."""
    from observer.base.tmux import TmuxError
    from observer.operations import replay as pipeline

    if not cast and not transcripts:
        raise BadUsage("give a CAST, --transcript FILE, or both")
    try:
        result = pipeline.replay(cast, configured(config, profile=profile), transcripts or [])
    except TmuxError as error:
        raise Refused(str(error)) from None
    for path, count in result.odd_rows.items():
        print(f"{path}: rows of an unknown form, skipped whole or in part: {count}", file=sys.stderr)
    if as_json:
        keys = ("kind", "at", "until", "resets_at", "rule", "text", "login")
        episodes = [{key: getattr(episode, key) for key in keys} for episode in result.episodes]
        say_json({"episodes": episodes, "handshake": result.handshake})
        return
    for episode in result.episodes:
        until = "the end" if episode.until is None else f"{episode.until:g} s"
        resets = f", resets at {episode.resets_at}" if episode.resets_at else ""
        say(f"{episode.kind} from {episode.at:g} s to {until} ({episode.rule}){resets}")
    say(f"\n{result.handshake}" if result.episodes else result.handshake)
