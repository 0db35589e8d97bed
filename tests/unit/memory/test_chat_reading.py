"""Reading the ledger that a chat wrote."""

import json

import pytest
import yaml

from observer.base.errors import Refused
from observer.base.files import as_text
from observer.memory.chat.reading import read_chat

COLUMNS = ["timestamp", "event_code", "event", "importance", "needs_operator", "open_items"]
ROWS = [
    ["2026-04-21T09:00:00Z", "BOOT", "Read both files", "standard", "null", "none"],
    ["2026-04-21T09:05:00Z", "LOCK_SET", "`spec.md`", "standard", "null", "Write part 2; Draw the map"],
    ["2026-04-21T09:06:00Z", "LOCK_SET", "Locked map.svg to draw it", "standard", "null", "Write part 2; Draw the map"],
    [
        "2026-04-21T09:10:00Z",
        "DECISION",
        "Use metres. Why: the survey does. Rejected: feet",
        "high",
        "COMMIT",
        "Write part 2",
    ],
    ["2026-04-21T09:20:00Z", "LOCK_RELEASE", "map.svg", "standard", "null", "Write part 2"],
]
TABLE = "\n".join(f"| {' | '.join(row)} |" for row in (COLUMNS, ["---"] * 6, *ROWS))
RECORDS = [
    dict(
        zip(
            COLUMNS,
            [*row[:4], None if row[4] == "null" else row[4], row[5].split("; ") * (row[5] != "none")],
            strict=True,
        )
    )
    for row in ROWS
]
FORMS = {
    "saved on Windows": "\ufeffMy ledger\r\n" + TABLE.replace("\n", "\r\n"),
    "other case": TABLE.replace("event_code", "**Event Code**").replace("LOCK_SET", "lock set").replace("high", "High"),
    "empty rows": TABLE.replace("\n", "\n\n| | | | | | |\n"),
    "a title row": f"| Ledger | | |\n{TABLE}",
    "quoted, with no outer bars": "\n".join(f"> {line.strip('| ')}" for line in TABLE.split("\n")),
    "copied from the page": "\n".join("\t".join(row) for row in (COLUMNS, *ROWS)),
    "JSON lines": "Here:\n```json\n" + "\n".join(map(json.dumps, RECORDS)) + "\n```\nMore?",
    "a JSON list": f"```\n{json.dumps({'ledger': RECORDS}, indent=2)}\n```",
    "a block for each": "".join(
        f"Next:\n```yaml\n{yaml.safe_dump(record, sort_keys=False, width=30)}```\n" for record in RECORDS
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_ledger_reads_the_same_in_any_form(form):
    assert read_chat(as_text(FORMS[form].encode(), "f", 1 << 20), "f") == read_chat(TABLE, "f")


def test_text_that_holds_no_ledger_or_a_broken_row_is_refused_with_the_cause():
    with pytest.raises(Refused, match="holds no ledger"):
        read_chat("Hello | there\n- a list", "f")
    with pytest.raises(Refused, match="f:8: this row has no event"):
        read_chat(f"{TABLE}\n| 2026-04-21 | what | | high |", "f")
    assert read_chat(TABLE.replace("Read both", "Read a | b"), "f")[0].event == "Read a | b files"
