"""Checks the conditions around an agent: its process's vitals, and the probes from config. Normal is not reported."""

from __future__ import annotations

import os
import socket
import time
from contextlib import suppress

import psutil

from observer.config.schema import Probe
from observer.sources.commands import run_configured
from observer.sources.processes import PROCESS_ERRORS

HEAVY = 4 << 30  # bytes resident


def abnormal_vitals(pid: int) -> str | None:
    """Worded without exact figures, so that a slow drift does not rewrite the handshake."""
    with suppress(*PROCESS_ERRORS):
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_STOPPED:
            return "the agent's process is suspended"
        if (resident := process.memory_info().rss) >= HEAVY:
            return f"the agent's process holds over {resident >> 30} GB of memory"
    return None


def probe_fault(probe: Probe, project: str) -> str | None:
    if probe.port:
        try:
            socket.create_connection((probe.host, probe.port), probe.timeout).close()
        except OSError:
            return "port closed"
    if probe.process and not any(_runs(process, probe.process) for process in psutil.process_iter(["name", "cmdline"])):
        return "process not running"
    if probe.file:
        try:
            age = time.time() - os.stat(os.path.join(project, os.path.expanduser(probe.file))).st_mtime
        except OSError:
            return "file missing"
        if probe.max_age and age > probe.max_age:
            return f"file older than {probe.max_age:g} s"
    return run_configured(probe.command, probe.timeout, folder=project).fault if probe.command else None


def _runs(process: psutil.Process, name: str) -> bool:
    return name in (process.info["name"], *map(os.path.basename, (process.info["cmdline"] or [])[:2]))
