"""Starts the daemon again when it dies or hangs. It listens for the same watchdog notifications as systemd does."""

from __future__ import annotations

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

WATCHDOG = 60.0
STOP_TIMEOUT = 10
LONGEST_PAUSE = 60


def supervise(command: list[str], environment: dict[str, str], watchdog: float = WATCHDOG) -> None:
    stopping: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda received, _: stopping.append(received))
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
    ours.settimeout(0.5)
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("TMUX")}
    watchdog_variables = {"TMBRIDGE_NOTIFY_FD": str(theirs.fileno()), "WATCHDOG_USEC": str(int(watchdog * 1e6))}
    pause = 0.5
    while not stopping:
        daemon = subprocess.Popen(command, env=inherited | environment | watchdog_variables, pass_fds=[theirs.fileno()])
        began = time.monotonic()
        silent = 0.0
        while daemon.poll() is None and not stopping and silent < watchdog:
            silent += 0.5  # counted, not timed, so that a suspend is no hang
            with suppress(TimeoutError):
                if ours.recv(256):
                    silent = 0
        daemon.terminate()
        with suppress(subprocess.TimeoutExpired):
            daemon.wait(STOP_TIMEOUT if stopping else 0.5)
        daemon.kill()
        code = daemon.wait()
        pause = 1 if time.monotonic() - began > LONGEST_PAUSE else min(pause * 2, LONGEST_PAUSE)
        if not stopping:
            print(f"the daemon ended with status {code}; it starts again in {pause:g} s", flush=True)
        again = time.monotonic() + pause
        while not stopping and time.monotonic() < again:
            time.sleep(0.2)


def main() -> None:
    with open(sys.argv[1], encoding="utf-8") as file:
        stored = json.load(file)
    supervise(stored["command"], stored["environment"])


if __name__ == "__main__":
    main()
