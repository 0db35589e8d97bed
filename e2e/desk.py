"""What a user has: a home, a git project, a tmux pane with a shell in it, and tmbridge."""

import json
import os
import re
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

NAME = "shop"  # of the project, the tmux session and so the agent
CONFIG = ".config/tmbridge/config.yaml"


class Desk:
    def __init__(self):
        if [name for _, name in socket.if_nameindex()] != ["lo"] and _has_route():
            raise RuntimeError("Real agent programs run only with loopback as their network: use e2e/run.")
        self.home = Path(tempfile.mkdtemp(dir=Path.home()))
        self.project = self.home / NAME
        self.socket = str(self.home / "tmux.sock")
        scratch = self.home / "tmp"
        scratch.mkdir(mode=0o700)
        self.env = {**os.environ, "HOME": str(self.home), "TMPDIR": str(scratch), "XDG_RUNTIME_DIR": str(scratch)}
        self.command = os.environ["TMBRIDGE_E2E_COMMAND"]
        (self.home / "bin").mkdir()
        (self.home / "bin/tmbridge").symlink_to(self.command)
        self.env["PATH"] = f"{self.home}/bin:{self.env['PATH']}"
        self.apis = []
        self.pane = None  # the one that is typed into and read, where there are several
        self.write(".gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n")
        self.write(f"{NAME}/README.md", "# Shop\n")
        self.write(f"{NAME}/.gitignore", ".aider*\n")
        self.run("sh", "-c", "git init -qb main && git add -A && git commit -qm Start")

    def write(self, name, content):
        """Write text, or anything else as JSON, to a file under the home."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))

    def run(self, *command):
        done = subprocess.run(
            command,
            cwd=self.project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
        return done.stdout

    def tmbridge(self, *arguments):
        return self.run(self.command, *arguments)

    def agents(self):
        return {agent["name"]: agent for agent in json.loads(self.tmbridge("status", "--json"))["agents"]}

    def tmux(self, *arguments):
        return self.run("tmux", "-u", "-f", "/dev/null", "-S", self.socket, *arguments)

    def open(self, watch=True):
        """Start the pane and the daemon. Set programs up first, since they add to the environment."""
        self.tmux("new-session", "-d", "-s", NAME, "-x", "120", "-y", "40", "env", "PS1=$ ", "bash", "--norc")
        if watch:
            self.watch()

    def watch(self):
        subprocess.Popen(
            [self.command, "watch", "-S", self.socket], cwd=self.home, env=self.env, stdin=subprocess.DEVNULL
        )

    def kill_all(self):
        """End all that was started here, including servers that a program detached from the pane."""
        killed = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("HOME") == str(self.home):
                    process.kill()
                    killed.append(process)
        psutil.wait_procs(killed, timeout=1)

    def close(self):
        self.kill_all()
        for api in self.apis:
            api.close()

    def _target(self):
        return ("-t", self.pane) if self.pane else ()

    def screen(self):
        return self.tmux("capture-pane", "-p", *self._target())

    def shows(self, pattern):
        return bool(re.search(pattern, self.screen()))

    def fact(self, name):
        return self.tmux("display", "-p", *self._target(), f"#{{{name}}}").strip()

    def keys(self, *keys):
        self.tmux("send-keys", *self._target(), *keys)

    def say(self, text):
        """Type a line. The pause keeps Enter from being read as part of a paste."""
        self.keys("-l", "--", text)
        time.sleep(0.6)
        self.keys("Enter")

    def until(self, condition, what, steady=0.0, timeout=60):
        """Wait until the condition has held for `steady` seconds."""
        began = failed = time.monotonic()
        while True:
            if not condition():
                failed = time.monotonic()
            elif time.monotonic() - failed >= steady:
                return
            if time.monotonic() - began > timeout:
                raise TimeoutError(f"Gave up waiting for {what}:\n{self.screen()}")
            time.sleep(0.15)

    def processes(self):
        """All that runs under the pane's shell, parents first."""
        return psutil.Process(int(self.fact("pane_pid"))).children(recursive=True)

    def kill(self):
        """kill -9 the program, and tidy the terminal that it leaves behind."""
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.until(lambda: not self.processes(), "the program to die", steady=0.5)
        self.keys("C-u")
        self.say(r"printf '\033[?1049l\033]2;\007'; clear")
        self.until(lambda: self.screen().strip() == "$", "the shell")


def _has_route():
    """Some kernels put idle tunnel devices in every network namespace. They have no route."""
    return len(Path("/proc/net/route").read_text().splitlines()) > 1
