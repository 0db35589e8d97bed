"""Chat workspaces: `protocol`, `import` and `bank --export`."""

import json

import pytest
import yaml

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
JSON_LINES = "Here:\n```json\n" + "\n".join(map(json.dumps, RECORDS)) + "\n```\nMore?"


@pytest.mark.usefixtures("in_process")
def test_the_round_trip_keeps_the_lock_held_and_the_item_open(world, shop):
    protocol = world.run("protocol")
    assert f"| {' | '.join(COLUMNS)} |" in protocol
    chat = f"You said:\n{protocol}\nUnderstood. My ledger:\n\n{TABLE}\n\nAnything else?\n- I could also do X\n"
    assert world.json("import", "--agent", "chat", stdin=chat, folder=shop) == {"imported": 5, "known": 0}
    rows = world.rows("chat")
    assert world.json("import", "-", "--agent", "chat", stdin=JSON_LINES, folder=shop) == {
        "imported": 0,
        "known": 5,
    }
    assert world.rows("chat") == rows
    manifest = world.run("manifest", "chat")
    for agent in ("chat", "copy"):
        world.run("import", "--agent", agent, stdin=f"Here it is:\n{manifest}\nBye.\n- not an item", folder=shop)
        found = world.json("manifest", agent)
        assert [(each["kind"], each["text"], each["rejected"]) for each in found["memory"]] == [
            ("decision", "Use metres.", "feet")
        ]
        assert (found["open_items"], found["locks"]) == (["Write part 2"], ["spec.md"])
    (shop / "STATUS.md").write_text("mine")
    world.run("bank", "chat", "--yes", "--export", ".", folder=shop)
    snapshot = yaml.safe_load((shop / "STATUS.md").read_text().split("```yaml")[1].split("```")[0])
    assert (snapshot["locks"], snapshot["open_items"], snapshot["pending_operator_actions"]) == (
        ["spec.md"],
        ["Write part 2"],
        [],
    )
    assert "**Why:** the survey does." in (shop / "MEMORY.md").read_text()
    assert [path.read_text() for path in shop.glob("STATUS.md.before-*")] == ["mine"]
