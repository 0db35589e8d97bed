"""Reading boards, and matching a finished item to an open one."""

import pytest

from observer.memory.freshness import board_items
from observer.text.words import same_item


@pytest.mark.parametrize(
    "board",
    [
        "- [x] Ship it\n- [ ] Test it",
        "Sprint 4\n\n| Task | Status |\n|---|---|\n| Ship it | Done |\n\n| | |\n| Test it | not done |",
        "| Board | |\n|-|-|\nSTATUS | **ITEM**\n✅ | Ship it\nin progress | Test it",
        "| # | Task | Done? |\n|:-|:-|:-|\n| 1 | Ship it | yes |\n| 2 | Test it | no |",
        "| Item | Status |\n|-|-|\n| Plan | TODO |\n| Ship it | Done |\n| Test it | todo |",
        "| Title | Type | State |\n|-|-|-|\n| Ship it | Task | Closed |\n| Test it | Bug | Open |",
        "## Done\n* Ship it\n## To do\n* Test it",
    ],
)
def test_boards_read_the_same_in_any_form(board):
    assert [item for item in board_items(board) if item[0].endswith(" it")] == [("Ship it", True), ("Test it", False)]


@pytest.mark.parametrize(
    ("done", "closed"),
    [
        ("write tests for the parser.", [0]),
        ("Finished writing the tests for the parser, all green", [0]),
        ("write tests", []),
        ("write tests for the printer", []),
        ("part B", []),
        ("Item 1", []),
        ("item 12", [3]),
    ],
)
def test_done_closes_only_an_item_that_it_plainly_names(done, closed):
    assert (
        same_item(done, ["Write tests for the parser", "Write tests for the lexer", "Review part A", "Item 12"])
        == closed
    )
