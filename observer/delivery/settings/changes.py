"""Works out and makes the changes to a program's settings. Nothing is written until all its files have been read."""

from __future__ import annotations

import difflib
import os
import re
import stat
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import Literal

from observer.base.errors import Refused
from observer.base.files import read_if_there, write_atomic
from observer.delivery.settings.connector import (
    NEWS_OPTION,
    RULES_OPTION,
    SECOND_OPTION,
    SUBAGENT_OPTION,
    Connector,
    Edit,
    Setting,
)
from observer.redaction.masking import redact

BACKUP = ".tmbridge-backup"  # beside the file and not with our state, since settings hold keys
SIZE_LIMIT = 32 << 20
_FURTHER_HOOKS = {
    RULES_OPTION: "the hook that gives a running agent new rules",
    SECOND_OPTION: "the hook for the second part of a warm start, so a long handshake is shortened",
    NEWS_OPTION: "the hook that tells a quit from a crash outside tmux",
    SUBAGENT_OPTION: "the hook that gives subagents the rules",
}
_Saved = tuple[str, bytes | None, int]  # a file's path, content and mode


@dataclass(frozen=True)
class SettingsEdit:
    """One planned edit of a settings file, and what becomes of its backup."""

    path: str
    before: str | None  # None: no such file
    after: str | None
    backup: Literal["make", "keep", "drop"] = "keep"

    def shown(self) -> str:
        before, after = ((text or "").splitlines() for text in (self.before, self.after))
        return redact("\n".join(difflib.unified_diff(before, after, self.path, self.path, n=1, lineterm="")))


def _read(path: str) -> str | None:
    if os.path.isfile(path) and os.path.getsize(path) > SIZE_LIMIT:
        raise Refused(f"{path} is over 32 MB, so it is left alone; is this the right file?")
    try:
        return None if (content := read_if_there(path)) is None else content.decode()
    except UnicodeDecodeError:
        raise Refused(f"{path} is left alone: it is not UTF-8. Save it as that, and run this again") from None


def _edited(path: str, text: str | None, edits: list[Edit]) -> str:
    try:
        return reduce(lambda so_far, edit: edit(so_far), edits, text or "")
    except (ValueError, RecursionError) as error:
        raise Refused(f"{path} is left alone: {error}. Fix it, and run this again") from None


def _by_file(settings: list[Setting]) -> dict[str, list[Setting]]:
    return {each.path: [setting for setting in settings if setting.path == each.path] for each in settings}


def to_connect(connector: Connector, permission: bool = False, mcp: bool = False) -> list[SettingsEdit]:
    """The edits that add what is missing. A file that has nothing of ours yet gets a backup."""
    wanted = list(connector.settings())
    if permission:
        wanted += connector.permission()
    if mcp:
        wanted += connector.mcp()
    changes = []
    for path, settings in _by_file(wanted).items():
        before = _read(path)
        if (after := _edited(path, before, [setting.add for setting in settings])) != (before or ""):
            untouched = _edited(path, before, [setting.remove for setting in settings]) == before
            changes.append(SettingsEdit(path, before, after, "make" if untouched else "keep"))
    return changes


def to_disconnect(connector: Connector) -> list[SettingsEdit]:
    """The edits that take out all that is ours. A file that holds nothing else goes."""
    changes = []
    for path, settings in _by_file([*connector.settings(), *connector.permission(), *connector.mcp()]).items():
        before = _read(path) or ""
        if not re.search("tmbridge|-m observer", before):
            continue
        after = _edited(path, before, [setting.remove for setting in settings])
        if after == before:
            continue
        backup = _read(path + BACKUP)
        present = [setting.add for setting in settings if _edited(path, before, [setting.remove]) != before]
        if backup is not None and _leads_to(path, backup, present, before):
            changes.append(SettingsEdit(path, before, backup, "drop"))
        else:
            only_ours = backup is None and "".join(after.split()) in ("", "{}") and not os.path.islink(path)
            changes.append(SettingsEdit(path, before, None if only_ours else after))
    return changes


def _leads_to(path: str, backup: str, additions: list[Edit], current: str) -> bool:
    """Whether nobody has edited the file since we did. Then the backup gives back even an empty list that we filled."""
    with suppress(Refused):
        return _edited(path, backup, additions) == current
    return False


def connection(connector: Connector) -> Literal["connected", "outdated", "absent"]:
    """Whether the program is connected. `outdated`: ours is there, but names another installation or state folder."""
    setting = connector.settings()[0]
    if not _would_change(setting, setting.add):
        return "connected"
    return "outdated" if _would_change(setting, setting.remove) else "absent"


def has_permission(connector: Connector) -> bool:
    """Whether the program has any permission of ours, be it an older and shorter list."""
    return any(_would_change(setting, setting.remove) for setting in connector.permission())


def has_hook(connector: Connector, role: str) -> bool:
    """Whether the program's settings have the hook with that option, such as the one for a second part."""
    with suppress(Refused, OSError):  # `doctor` reports settings that cannot be read
        return any(each.role == role and _would_change(each, each.remove) for each in connector.settings())
    return False


def lacking(connector: Connector) -> list[str]:
    """What today's `connect` would add to an older one. A permission that was declined is not missed."""
    missing = {each.role or RULES_OPTION for each in connector.settings()[1:] if _would_change(each, each.add)}
    found = [hook for role, hook in _FURTHER_HOOKS.items() if role in missing]
    if has_permission(connector) and any(_would_change(setting, setting.add) for setting in connector.permission()):
        found.append("today's permission, so the agent may stop at a prompt, or run more than our commands unasked")
    return found


def _would_change(setting: Setting, edit: Edit) -> bool:
    text = _read(setting.path) or ""
    return _edited(setting.path, text, [edit]) != text


def require_writable(changes: list[SettingsEdit]) -> None:
    """Refuses all of the changes if one cannot be made, and shows what to change by hand."""
    for change in changes:
        if locked := _read_only_part(change):
            reason = "it is read-only" if locked == change.path else f"{locked} is read-only"
            by_hand = "\n".join(each.shown() for each in changes)
            raise Refused(
                f"{change.path} is left alone, and nothing was changed: {reason}. "
                f"Make it writable, or make this change by hand where the file comes from:\n{by_hand}"
            )


def _read_only_part(change: SettingsEdit) -> str | None:
    """The file or folder that forbids a change. The mode counts too: root may write anywhere, and so may a rename."""
    real = os.path.realpath(change.path)
    needed = [real, os.path.dirname(real)]
    if change.backup != "keep":
        needed.append(os.path.dirname(change.path))
    for path in needed:
        while not os.path.exists(path):
            path = os.path.dirname(path)
        if not (os.stat(path).st_mode & 0o222 and os.access(path, os.W_OK)):
            return path
    return None


def apply(changes: list[SettingsEdit]) -> None:
    """Makes all of the changes, or none."""
    require_writable(changes)
    undo: list[_Saved] = []
    try:
        for change in changes:
            if _read(change.path) != change.before:
                raise Refused(f"{change.path} changed meanwhile, and is left alone; run this again")
            if change.backup == "make":
                _replace(change.path + BACKUP, change.before, undo)
            _replace(os.path.realpath(change.path), change.after, undo)
            if change.backup == "drop":
                _replace(change.path + BACKUP, None, undo)
    except (Refused, OSError):
        with suppress(OSError):  # a file that cannot be put back keeps its backup
            for path, content, mode in reversed(undo):
                if read_if_there(path) != content:
                    _put(path, content, mode)
        raise


def _replace(path: str, text: str | None, undo: list[_Saved]) -> None:
    before = read_if_there(path)
    mode = 0o600 if before is None else stat.S_IMODE(os.stat(path).st_mode)
    undo.append((path, before, mode))
    _put(path, text, mode)


def _put(path: str, content: str | bytes | None, mode: int) -> None:
    if content is None:
        os.unlink(path)
    else:
        write_atomic(path, content, mode=mode)
