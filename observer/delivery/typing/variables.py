"""Chooses which of an agent's environment variables are stored, to start it again after its process is gone. Pure."""

from __future__ import annotations

import re
from collections.abc import Mapping

from observer.base.redact import redact

LONGEST_VALUE = 4000
MOST_VARIABLES = 100
# These describe one login or one terminal, and would be wrong in the next.
_PASSING = re.compile(
    r"(?:TMUX|SSH_|DBUS_|XDG_SESSION|XDG_RUNTIME|TERM|COLORTERM|WAYLAND_|GPG_|BASH_|LS_COLORS|PROMPT|PS\d|_).*"
    r"|PWD|OLDPWD|SHLVL|SHELL|COLUMNS|LINES|DISPLAY|XAUTHORITY|HOME|TMBRIDGE|TMBRIDGE_AGENT"
)
_SETTING = re.compile(r"PATH|.*(?:_HOME|_DIR|_URL|_BASE|_MODEL|_PROXY)", re.IGNORECASE)
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH|COOKIE|HEADER|WEBHOOK|DSN|_PWD|_PAT$", re.IGNORECASE)
_SECRET_VALUE = re.compile(r"://[^/]*@|://.*\?|(?=[A-Za-z+_-]*\d)[\w+-]{20,}")


def variables_to_keep(own: Mapping[str, str], servers: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """The values to store, and the names of the variables whose values may be secret or are too large.

    Of what the agent merely inherited from its tmux server, only settings such as paths and addresses are stored.
    """
    kept: dict[str, str] = {}
    withheld = []
    for name, value in sorted(own.items()):
        if _PASSING.fullmatch(name) or not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
            continue
        wanted = value != servers.get(name) or _SETTING.fullmatch(name)
        if _SECRET_NAME.search(name):
            withheld.append(name)
        elif wanted and _is_storable(name, value) and len(kept) < MOST_VARIABLES:
            kept[name] = value
        elif wanted:
            withheld.append(name)
    return kept, withheld


def _is_storable(name: str, value: str) -> bool:
    line = f"{name}={value}"
    if len(value) > LONGEST_VALUE or not value.isprintable() or redact(line) != line:
        return False
    return value.startswith("/") or not _SECRET_VALUE.search(value)
