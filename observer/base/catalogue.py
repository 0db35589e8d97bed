"""The agent programs that are installed: the shipped ones, and those of plug-in packages.

It imports no program and parses no YAML, since `note` and the hook read it too.
"""

import os
import re
import sys
from functools import cache

ENTRY_POINT_GROUP = "tmbridge.programs"
_LINES = ("process: ", "shared_server: ", "session_variable: ")
_PROFILES = os.path.join(os.path.dirname(os.path.dirname(os.path.dirname(__file__))), "triggers", "profiles")


@cache
def shipped_profiles() -> dict[str, str]:
    """The path of each shipped profile, by name."""
    files = sorted(name for name in os.listdir(_PROFILES) if name.endswith(".yaml"))
    return {name.removesuffix(".yaml"): os.path.join(_PROFILES, name) for name in files}


@cache
def plugin_packages() -> dict[str, str]:
    """The package that each entry point names, by program. Importing `importlib.metadata` takes longer than a `note`."""
    packages: dict[str, str] = {}
    for folder in sys.path:
        try:
            installed = sorted(name for name in os.listdir(folder) if name.endswith((".dist-info", ".egg-info")))
        except OSError:
            continue
        for name in installed:
            packages = _entry_points(os.path.join(folder, name, "entry_points.txt")) | packages
    return packages


def _entry_points(path: str) -> dict[str, str]:
    try:
        with open(path, "rb") as file:
            text = file.read().decode(errors="replace")
    except OSError:
        return {}
    section = text.partition(f"[{ENTRY_POINT_GROUP}]")[2].partition("\n[")[0]
    pairs = (line.partition("=") for line in section.splitlines() if "=" in line)
    return {name.strip(): package.strip() for name, _, package in pairs}


def plugin_profile(name: str) -> str:
    """The path of a plug-in's profile, which is NAME.yaml in its package."""
    from importlib.util import find_spec

    package = plugin_packages()[name]
    spec = find_spec(package)
    if not (spec and spec.submodule_search_locations):
        raise ImportError(f"there is no package `{package}`")
    return os.path.join(next(iter(spec.submodule_search_locations)), f"{name}.yaml")


def patterns_in_file(path: str) -> dict[str, str]:
    """A profile's `process`, `shared_server` and `session_variable`, each of which stands on one line in single quotes."""
    with open(path, encoding="utf-8") as file:
        lines = [line.rstrip().partition(": ") for line in file if line.startswith(_LINES)]
    return {key: quoted[1:-1] for key, _, quoted in lines}


@cache
def process_patterns() -> dict[str, dict[str, str]]:
    """The result of `patterns_in_file` for each installed program that has a process, by name."""
    programs = {name: patterns_in_file(path) for name, path in shipped_profiles().items()}
    for name in plugin_packages():
        try:
            patterns = patterns_in_file(plugin_profile(name))
            for pattern in patterns.values():
                re.compile(pattern)
        except Exception:  # a broken plug-in is reported by the commands that load its profile
            continue
        programs.setdefault(name, patterns)
    return {name: patterns for name, patterns in programs.items() if "process" in patterns}
