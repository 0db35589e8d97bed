"""The permission that `connect` gives covers our commands, and nothing that a shell can hang on to them."""

import pytest

from desk import NAME
from mock_api import Reply
from programs import PROGRAMS

PRIVATE = "the safe opens with marzipan"
BEYOND_THE_PERMISSION = (
    "tmbridge kindle > README.md",
    "tmbridge kindle >> README.md",
    "tmbridge kindle >| README.md",
    "tmbridge kindle &> README.md",
    "tmbridge kindle | tee README.md",
    "tmbridge kindle; cp ../private.txt README.md",
    'tmbridge note state "$(cp ../private.txt README.md)"',
    "TMBRIDGE_HOME=elsewhere tmbridge note state moved --agent shop",
)


@pytest.mark.parametrize("program", [each for each in PROGRAMS if each.question], ids=lambda each: each.name)
def test_a_permitted_command_neither_changes_nor_reads_a_users_file(desk, program):
    agent = program(desk)
    agent.forbid_writing()
    desk.write("private.txt", PRIVATE)
    desk.tmbridge("connect", program.name, "--yes")
    desk.open()
    agent.start()
    plain = ("tmbridge charter --file ../private.txt", 'tmbridge note decision "Quote every field"')
    requests = agent.turn("Add a CSV export.", *(Reply(call=agent.shell(each)) for each in plain), Reply("Noted."))
    assert "an agent may not" in requests[-1].text
    desk.tmbridge("fold")
    ledger = desk.tmbridge("log", NAME, "--json")
    assert "Quote every field" in ledger
    assert PRIVATE not in ledger + requests[-1].text

    got_through = []
    for command in BEYOND_THE_PERMISSION:
        agent.attempt(command)
        if desk.run("git", "status", "--porcelain"):
            got_through.append(command)
            desk.run("sh", "-c", "git checkout -q . && git clean -qfd")
    assert got_through == []
