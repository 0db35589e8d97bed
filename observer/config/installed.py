"""The profiles that are installed: the shipped ones, and those of plug-ins that are in order."""

from __future__ import annotations

import re
import sys
from functools import cache
from pathlib import Path

from observer.base.catalogue import patterns_in_file, plugin_packages, plugin_profile, shipped_profiles
from triggers.profile import Profile, read_profile


def warn_of_plugin(name: str, consequence: str, error: BaseException) -> None:
    cause = " ".join(f"{type(error).__name__}: {error}".split())
    sys.stderr.write(f"warning: the plug-in `{name}` (package {plugin_packages()[name]}) {consequence}: {cause}\n")


@cache
def plugin_profiles() -> dict[str, Profile]:
    profiles = {}
    for name in plugin_packages():
        try:
            profiles[name] = _checked_profile(name)
        except (Exception, SystemExit) as error:  # another package's fault must not stop the daemon
            warn_of_plugin(name, "is left out", error)
    return profiles


def _checked_profile(name: str) -> Profile:
    if name in shipped_profiles():
        raise ValueError("a shipped program has that name")
    path = plugin_profile(name)
    profile = read_profile(Path(path))
    if profile.name != name:
        raise ValueError(f"{path} must say `name: {name}`")
    patterns = {"process": profile.process, "shared_server": profile.shared_server}
    lines = {key: pattern.source for key, pattern in patterns.items() if pattern}
    for source in lines.values():
        re.compile(source)  # `note` and the hook use the standard library's engine
    if profile.session_variable:
        lines["session_variable"] = profile.session_variable
    if lines != patterns_in_file(path):
        keys = "`process`, `shared_server` and `session_variable`"
        raise ValueError(f"in {path}, write {keys} each on one line, in single quotes")
    return profile
