"""A desk whose shell is on a bare pseudo-terminal. No tmux runs."""

import os
import pty
import re
import subprocess
import sys
import termios
import threading
from contextlib import suppress

import psutil
import pyte

from desk import Desk

KEYS = {"Enter": "\r", "Escape": "\x1b", "Down": "\x1b[B", "C-u": "\x15"}
UNKNOWN_TO_PYTE = re.compile(rb"\x1b\[[<>=?][\d;]*[mnqu]|\x1b[P_].*?\x1b\\")


class Screen(pyte.Screen):
    def select_graphic_rendition(self, *attributes, private=False):
        """Colours do not matter here."""

    def report_device_status(self, mode, private=False):
        if not private:
            super().report_device_status(mode)


class BareDesk(Desk):
    def open(self, watch=True):
        self._keys, own = pty.openpty()
        termios.tcsetwinsize(own, (40, 120))
        starter = "import os; os.login_tty(0); os.execvp('bash', ['bash', '--norc'])"
        env = self.env | {"PS1": "$ ", "TERM": "xterm-256color"}
        self._shell = subprocess.Popen([sys.executable, "-c", starter], cwd=self.project, env=env, stdin=own)
        os.close(own)
        self._screen, self._drawing = Screen(120, 40), threading.Lock()
        self._screen.write_process_input = lambda answer: os.write(self._keys, answer.encode())
        threading.Thread(target=self._draw, daemon=True).start()
        if watch:
            self.watch()

    def _draw(self):
        stream = pyte.ByteStream(self._screen)
        with suppress(OSError):
            while data := os.read(self._keys, 65536):
                with self._drawing:
                    stream.feed(UNKNOWN_TO_PYTE.sub(b"", data))

    def screen(self):
        with self._drawing:
            return "\n".join(row.rstrip() for row in self._screen.display)

    def fact(self, name):
        return {"pane_title": self._screen.title, "pane_pid": str(self._shell.pid)}[name]

    def keys(self, *keys):
        os.write(self._keys, (keys[-1] if keys[0] == "-l" else "".join(KEYS[key] for key in keys)).encode())

    def processes(self):
        """Without a shared server, which a kill in one terminal leaves running."""
        found = []
        for process in super().processes():
            with suppress(psutil.Error):
                found += [process] * ("app-server" not in process.cmdline())
        return found
