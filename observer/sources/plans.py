"""Looks into the plan files that an agent works from, for boxes that are still open."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from observer.state.records import Capsule

LONGEST_PLAN = 256 << 10
_PLAN_NAME = re.compile(r"(?i)(?:plan|todo|task|checklist|roadmap)[^/]*(?:/[^/]+)?\.md$")
_OPEN_BOX = re.compile(rb"(?m)^\s*(?:[-*+]|\d+[.)]) \[ \]")


def has_open_boxes(capsule: Capsule) -> bool:
    """Its approved plan counts, and a file with the name of a plan that it has read or edited in this session."""
    touched = (fact for fact in capsule.of("file", "read") if fact.session == capsule.session)
    for fact in (*capsule.of("plan"), *(fact for fact in touched if _PLAN_NAME.search(fact.text))):
        path = os.path.join(capsule.project, os.path.expanduser(fact.text))
        with suppress(OSError, ValueError):
            if os.path.isfile(path):
                with open(path, "rb") as file:
                    if _OPEN_BOX.search(file.read(LONGEST_PLAN)):
                        return True
    return False
