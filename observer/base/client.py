"""Sends one request to the daemon, with a deadline."""

import _socket  # `socket` and `json` together would double the hook's time
import os
import time

from observer import __version__
from observer.base.errors import Problem, Refused
from observer.base.paths import socket_path

PROTOCOL = 1
PLAIN = b"="  # starts an answer that is text to print
DAEMON_DOWN = Problem(
    "the daemon is not running, so nothing new is recorded",
    "start it with `tmbridge service start` or `tmbridge watch`",
)


class NoDaemon(Exception):
    """No daemon of this user's listens at the socket, or it closed the connection."""


class NoAnswer(Refused):
    """The daemon is there, but gave no usable answer in time."""


def exchange(home: str, line: bytes, deadline: float) -> bytes:
    """Sends one line to the daemon, and returns its answer within `deadline` seconds."""
    give_up = time.monotonic() + deadline
    answer = b""
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.settimeout(deadline)
        path = socket_path(home)
        if os.stat(path).st_uid != os.getuid():
            raise NoDaemon
        connection.connect(path)
        connection.sendall(line + b"\n")
        while True:
            connection.settimeout(max(0.001, give_up - time.monotonic()))
            if not (chunk := connection.recv(1 << 16)):
                break
            answer += chunk
    except (TimeoutError, BlockingIOError):
        late = f"the daemon did not answer within {deadline:.2g} s"
        raise NoAnswer(Problem(late, "restart it if this lasts")) from None
    except OSError:
        raise NoDaemon from None
    finally:
        connection.close()
    if not answer.endswith(b"\n"):
        raise NoDaemon
    return answer[:-1]


def nudge(home: str, line: bytes) -> None:
    """Sends one line, and waits for nothing. A daemon that misses it finds the work by itself."""
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.setblocking(False)
        if not connection.connect_ex(socket_path(home)):
            connection.send(line + b"\n")
    except OSError:
        return
    finally:
        connection.close()


def ask_for_text(home: str, line: str, deadline: float) -> bytes:
    """Sends a request whose answer is text to print."""
    answer = exchange(home, line.encode(), deadline)
    if not answer.startswith(PLAIN):
        raise NoAnswer("the daemon could not answer; restart it, as it may be of an earlier release")
    return answer[len(PLAIN) :]


def ask(home: str, request: dict[str, object], deadline: float = 5.0) -> dict[str, object]:
    """Sends a request, and returns its answer.

    The daemon applies a request once per `id`, so one that timed out may be sent again as it is.
    """
    import json

    request.setdefault("id", os.urandom(8).hex())
    reply: dict[str, object] = json.loads(exchange(home, json.dumps({"v": PROTOCOL, **request}).encode(), deadline))
    if "error" in reply:
        raise Refused(str(reply["error"]))
    return reply


def daemon_runs(home: str) -> bool:
    try:
        ask(home, {"op": "status", "agent": "-"}, 3)
    except (NoDaemon, Refused):
        return False
    return True


def other_release_runs(home: str, deadline: float = 3) -> bool:
    """Whether the daemon is of another release than this command. Raises as `ask` does."""
    daemon = ask(home, {"op": "status", "agent": "-"}, deadline).get("daemon")
    return not isinstance(daemon, dict) or daemon.get("version") != __version__
