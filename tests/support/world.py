"""Real tmux servers and daemons in a scratch HOME, for the tests and the benchmarks."""

import gzip
import inspect
import json
import os
import pty
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import termios
import threading
import time
from contextlib import suppress
from pathlib import Path

from samples import FIXTURES

from observer.base.client import ask
from observer.base.paths import escaped
from observer.operations.status import current_report
from observer.sources.recordings.cast import Cast

DAEMON_LOGS = []  # of the worlds that are open, for a failed wait to quote


def wait_for(condition, seconds=25):
    """The condition's first true value. A time-out fails with its source, its last value and the daemon's log."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() >= deadline:
            raise AssertionError(time_out_message(condition, result, seconds))
        time.sleep(0.05)
    return result


def time_out_message(condition, last_value, seconds):
    try:
        source = inspect.getsource(condition).strip()
    except (OSError, TypeError):  # a built-in or a partial has no source
        source = repr(condition)
    lines = [f"waited {seconds} s for: {source}", f"last value: {last_value!r}"]
    for log in DAEMON_LOGS:
        if tail := World.read(log).splitlines()[-20:]:
            lines += [f"end of {log}:", *tail]
    return "\n".join(lines)


class Server:
    """A real tmux on a private socket."""

    def __init__(self, socket, world):
        self.socket, self.world = socket, world

    def __call__(self, *arguments, check=True):
        command = ["tmux", "-u", "-S", self.socket, "-f", "/dev/null", *map(str, arguments)]
        return subprocess.run(command, env=self.world.env, capture_output=True, text=True, check=check).stdout.strip()

    def session(self, name, *command, folder=None, size=(100, 30)):
        named = ["-s", name.replace("#", "##")] if name else []
        place = ["-x", size[0], "-y", size[1] + 1, "-c", folder or self.world.root]
        pane = self("new-session", "-d", "-P", "-F", "#{pane_id}", *named, *place, *(command or ["bash", "--norc"]))
        self("resize-window", "-t", pane, "-x", size[0], "-y", size[1])
        return pane

    def play(self, name, recording, speed=8, folder=None):
        path = FIXTURES / "recordings" / recording / "stream.cast.gz"
        player = [sys.executable, "-m", "observer.sources.recordings.cast", path, speed]
        return self.session(name, *player, folder=folder, size=Cast(path).size)

    def type(self, pane, text):
        self("send-keys", "-t", pane, "-l", "--", text)
        self("send-keys", "-t", pane, "Enter")

    def screen(self, pane):
        return self("capture-pane", "-p", "-t", pane)

    def kill(self):
        self("kill-server", check=False)
        wait_for(lambda: not self("display", "-p", "#{pid}", check=False))


class Terminal:
    """A command on a bare pseudo-terminal, with no tmux."""

    def __init__(self, command, folder, env):
        self._keys, own = pty.openpty()
        termios.tcsetwinsize(own, (30, 100))
        starter = "import os, sys; os.login_tty(0); os.execvp(sys.argv[1], sys.argv[1:])"
        self.process = subprocess.Popen(
            [sys.executable, "-Sc", starter, *map(str, command)], cwd=folder, env=env, stdin=own
        )
        os.close(own)
        self.shown = ""
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with suppress(OSError):
            while data := os.read(self._keys, 65536):
                self.shown += data.decode(errors="replace")

    def type(self, _pane, text):
        os.write(self._keys, f"{text}\r".encode())

    def kill(self):
        self.process.kill()
        self.process.wait()


class World:
    """A scratch HOME and state folder, and the processes that a test starts in them."""

    def __init__(self, root):
        self.root, self.home = root, root / "state"
        inherited = {key: os.environ[key] for key in ("PATH", "LD_LIBRARY_PATH") if key in os.environ}
        self.env = inherited | {"HOME": str(root), "TMBRIDGE_HOME": str(self.home), "LANG": "C.UTF-8", "TZ": "UTC"}
        self.env |= {"TMUX_TMPDIR": str(root), "SHELL": "/bin/bash"}
        self.env["PATH"] = f"{root}/bin:{Path(sys.executable).parent}:{self.env['PATH']}"
        self._sockets = Path(tempfile.mkdtemp(dir="/tmp"))
        self._servers, self._daemons, self._terminals = [], [], []
        self.tmux = self.server()
        DAEMON_LOGS.append(root / "daemon.log")

    def server(self):
        self._servers.append(Server(str(self._sockets / str(len(self._servers))), self))
        return self._servers[-1]

    def run(self, *arguments, folder=None, code=0, stdin=""):
        command = [sys.executable, "-m", "observer", *map(str, arguments)]
        done = subprocess.run(
            command, env=self.env, cwd=folder or self.root, input=stdin, capture_output=True, text=True, timeout=90
        )
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout if code == 0 else done.stderr

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options))

    def note(self, agent, kind, text, *options, folder=None):
        return self.run("note", kind, text, *options, "--agent", agent, folder=folder)

    def person(self, *arguments, answers=(), folder=None):
        """Runs a command in a pane, so with a terminal and no agent above it. Returns its screen."""
        command = shlex.join([sys.executable, "-m", "observer", *map(str, arguments)])
        pane = self.tmux.session(None, f"{command}; echo exit $?; sleep 600", folder=folder, size=(200, 80))
        for answer in answers:
            self.tmux.type(pane, answer)
        wait_for(lambda: re.search(r"(?m)exit \d+$", self.tmux.screen(pane)))
        return self.tmux.screen(pane)

    def commit(self, folder, subject):
        self.git(folder, "commit", "-q", "--allow-empty", "-m", subject)

    def memories(self):
        """The vault's files, by path."""
        vault = self.home / "vault"
        return {
            str(path.relative_to(vault)): path.read_text() for path in vault.rglob("*.md") if path.name != "MEMORY.md"
        }

    def watch(self, *arguments, prelude=""):
        """`prelude` is Python that the daemon runs before it starts."""
        launcher = ["-c", f"{prelude}\nfrom observer.cli.entry import main\nmain()"] if prelude else ["-m", "observer"]
        command = [
            sys.executable,
            *launcher,
            "watch",
            "-S",
            self.tmux.socket,
            "--interval",
            "0.1",
            *map(str, arguments),
        ]
        with (self.root / "daemon.log").open("ab") as log:
            daemon = subprocess.Popen(command, env=self.env, cwd=self.root, stdin=subprocess.DEVNULL, stderr=log)
        self._daemons.append(daemon)
        wait_for(lambda: self.report().daemon.pid == daemon.pid or daemon.poll() is not None)
        assert daemon.poll() is None, self.read(self.root / "daemon.log")
        return daemon

    def report(self):
        return current_report(self.env["TMBRIDGE_HOME"])

    def flush(self):
        """Returns once the daemon has polled afresh, and saved."""
        ask(self.env["TMBRIDGE_HOME"], {"op": "flush"}, 20)

    def agent(self, name):
        return next((agent for agent in self.report().agents if agent.name == name), None)

    def configure(self, text):
        path = self.root / ".config/tmbridge/config.yaml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def project(self, name):
        folder = self.root / name
        folder.mkdir(parents=True)
        subprocess.run(["git", "init", "-q", "-b", "main", folder], env=self.env, check=True)
        return folder

    def git(self, folder, *arguments):
        identity = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
        command = ["git", "-C", folder, *identity, *arguments]
        return subprocess.run(command, env=self.env, check=True, capture_output=True, text=True).stdout

    def stand_in(self, name="claude"):
        """The scripted agent, under a real program's name."""
        path = self.root / "bin" / name
        path.parent.mkdir(exist_ok=True)
        if not path.exists():
            path.write_text(f"#!{sys.executable}\n{(Path(__file__).parent / 'stand_in.py').read_text()}")
            path.chmod(0o755)
        return path

    def start_agent(self, session, folder=None, server=None, prefix="", arguments=""):
        tmux = server or self.tmux
        pane = tmux.session(session, folder=folder)
        tmux.type(pane, f"{prefix} {self.stand_in()} {arguments}")
        wait_for(lambda: "for shortcuts" in tmux.screen(pane))
        return pane

    def terminal(self, folder, *command, **variables):
        """A stand-in that keeps a transcript, or another command, once it is at its prompt."""
        env = self.env | {"KEEPS_TRANSCRIPT": "1", "RUNS_PROMPT_HOOK": "1", **variables}
        self._terminals.append(terminal := Terminal(command or [self.stand_in()], folder, env))
        wait_for(lambda: "for shortcuts" in terminal.shown)
        return terminal

    @staticmethod
    def read(path):
        return path.read_text(errors="replace") if path.exists() else ""

    def kept(self, name):
        """What the stand-ins noted: `started`, `given`, `submitted` or `ran`."""
        return [json.loads(line) for line in self.read(self.root / name).split("\n")[:-1]]

    def say(self, pane, line, note="submitted", server=None):
        """Types a line, and returns the stand-in's next note of that name."""
        before = len(self.kept(note))
        (server or self.tmux).type(pane, line)
        return wait_for(lambda: self.kept(note)[before:])[0]

    def working_agent(self, name="shop", **options):
        """A watched agent with a rule and a task, in a project of the same name."""
        pane = self.start_agent(
            name, self.root / name if (self.root / name).exists() else self.project(name), **options
        )
        for line in (
            "Never touch the vendor folder.",
            f"Add a CSV export to the {name} page => Next I will write the header row.",
        ):
            self.say(pane, line, server=options.get("server"))
        wait_for(lambda: "header row" in self.file(name))
        return pane

    def file(self, agent, name="HANDSHAKE.md"):
        return self.read(self.home / "agents" / escaped(agent) / name)

    def rows(self, agent):
        segments = sorted((self.home / "agents" / escaped(agent) / "ledger").glob("[0-9]*"))
        contents = {
            path.name[:6]: (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()) for path in segments
        }
        return [json.loads(line) for content in contents.values() for line in content.split(b"\n")[:-1]]

    def episodes(self, agent):
        return [row["episode"] for row in self.rows(agent) if "episode" in row]

    def everything_written(self):
        texts = []
        for path in [*self.home.rglob("*"), self.root / "daemon.log"]:
            try:
                texts.append(path.read_text(errors="replace") if path.is_file() else "")
            except FileNotFoundError:
                continue
        return "\n".join(texts)

    def close(self):
        DAEMON_LOGS.remove(self.root / "daemon.log")
        for daemon in self._daemons:
            daemon.send_signal(signal.SIGKILL)
            daemon.wait()
        for terminal in self._terminals:
            terminal.kill()
        for server in self._servers:
            server("kill-server", check=False)
        shutil.rmtree(self._sockets)
