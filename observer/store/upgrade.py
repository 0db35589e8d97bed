"""Brings a ledger row or a snapshot of an earlier format up to today's, before it is decoded."""

from __future__ import annotations

from typing import Any

import msgspec

from observer.state.records import FORMAT

_KINDS = {"step": "task", "asked": "task", "chore": "task", "earlier": "prompt"}
_ROLES = {"step": "request", "talk": "request", "follow-up": "request", "chore": "request"}


def upgraded(content: bytes) -> bytes:
    """A record of an earlier format, in the present one. Raises `msgspec.DecodeError` for what is not a JSON object."""
    record = msgspec.json.decode(content, type=dict[str, Any])
    _upgrade_parts(record)
    return msgspec.json.encode(record | {"v": FORMAT})


def _upgrade_parts(value: Any) -> None:
    if isinstance(value, list):
        for item in value:
            _upgrade_parts(item)
    elif isinstance(value, dict) and value.keys() >= {"id", "kind", "speaker"}:
        _upgrade_fact(value)
    elif isinstance(value, dict) and value.keys() >= {"program", "project", "session"}:
        value["origin"] = {key: value.pop(key) for key in ("command", "variables", "withheld") if key in value}
    elif isinstance(value, dict):
        _upgrade_parts(list(value.values()))


def _upgrade_fact(fact: dict[str, Any]) -> None:
    kind, tag = str(fact["kind"]), str(fact.get("tag", ""))
    fact["kind"] = kind = _KINDS.get(kind, kind)
    if kind in ("prompt", "task"):
        fact["tag"] = _ROLES.get(tag, tag)
    elif kind in ("job", "condition"):
        fact["key"], fact["tag"] = tag, ""
        if fact.get("detail") == "until the turn ends":
            fact["tag"], fact["detail"] = "attached", ""
    elif kind == "check" or (kind, tag) == ("context", "failure"):
        fact.update(kind="check", tag=tag.replace("failure", "failed"), count=fact.get("count") or 1)
