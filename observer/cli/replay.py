"""The commands that play a recording: `replay` and `demo`."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from observer.base.errors import BadUsage, Refused
from observer.base.ours import python_module
from observer.base.paths import agent_folder
from observer.cli.common import Json, ProfileName, configured, say, say_json

RECORDING = Path(__file__).with_name("demo.cast.gz")
AGENT = "demo"
SPEED = 5
_TOLD = ("task", "rule", "done", "pending", "decision")


def replay(
    cast: Annotated[Path | None, typer.Argument(help="An asciicast, plain or gzipped.")] = None,
    transcripts: Annotated[
        list[Path] | None, typer.Option("--transcript", help="The program's own transcript.")
    ] = None,
    profile: ProfileName = None,
    as_json: Json = False,
) -> None:
    """Run the pipeline over a recording, in virtual time. Nothing is stored."""
    from observer.operations import replay as pipeline

    if not cast and not transcripts:
        raise BadUsage("give a CAST, --transcript FILE, or both")
    result = pipeline.replay(cast, configured(profile=profile), transcripts or [])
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


def demo() -> None:
    """Run the real daemon on a bundled recording, in a private tmux server."""
    from observer.sources.recordings.cast import Cast
    from observer.sources.tmux.servers import open_pane, private_server

    cast = Cast(RECORDING)
    profile = RECORDING.with_name("demo.profile").read_text(encoding="utf-8").strip()
    length = max(event.at for event in cast.events()) / SPEED
    say(f"Playing a recorded agent session at {SPEED}x in a private tmux server. The daemon sees only its screen.\n ")
    with private_server() as tmux:
        scratch = Path(tmux.socket).parent
        (scratch / AGENT).mkdir()
        (scratch / "config.yaml").touch()
        player = [*python_module("observer.sources.recordings.cast"), str(RECORDING), str(SPEED)]
        open_pane(tmux, AGENT, cast.size, player, str(scratch / AGENT))
        watch = ["watch", "-S", tmux.socket, "-t", AGENT, "--profile", profile, "--interval", "0.2"]
        command = [*python_module(), *watch, "--config", str(scratch / "config.yaml")]
        home = str(scratch / "state")
        environment = os.environ | {"TMBRIDGE_HOME": home, "HOME": str(scratch)}
        daemon = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        try:
            handshake = _narrate(agent_folder(home, AGENT), length + 1.5, lambda: tmux.run("kill-server"))
        finally:
            daemon.terminate()
            errors = daemon.communicate()[1]
    if not handshake:
        raise Refused(f"the daemon wrote no handshake. It said:\n{errors}")
    say(f" \nThe agent is gone. This is what its next session reads:\n\n{handshake}")


def _narrate(folder: str, length: float, kill: Callable[[], object]) -> str:
    """Prints the ledger's rows as they come, kills the agent after `length` seconds, and returns its handshake."""
    from observer.store.ledger import Ledger, Reading

    reading = Reading()
    started = time.monotonic()
    killed = ended = False
    while not ended and (elapsed := time.monotonic() - started) < length + 4:
        time.sleep(0.1)
        for row in Ledger(folder).rows(reading.end, reading):
            ended = ended or row.episode == "exit"
            if row.episode or row.event_code == "BOOT" or any(fact.kind in _TOLD for fact in row.data.add):
                say(f"{elapsed:4.1f}s  {row.event}")
        if elapsed >= length and not killed:
            say(f"{elapsed:4.1f}s  (The demo kills the tmux server.)")
            kill()
            killed = True
    time.sleep(0.3)  # the handshake is written just after its ledger row
    path = Path(folder, "HANDSHAKE.md")
    return path.read_text(encoding="utf-8") if path.exists() else ""
