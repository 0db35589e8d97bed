"""Which stopped agent a fresh process inherits."""

from itertools import permutations

import pytest

from observer.daemon.agents.naming import choose_name
from observer.state.records import Seat


def seat(index, server="new", program="claude", project="/shop", window="0", started=0):
    return Seat(
        program,
        project,
        "run",
        server=server,
        pane=f"%{index}",
        tmux_session="work",
        window=window,
        pane_index=str(index),
        started=started,
    )


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_same_layout_gives_the_same_names_in_any_order(order):
    names = ["work", "work-2", "work-3"]
    seats = {name: seat(index, "old") for index, name in enumerate(names)}
    running = set()
    for index in order:
        assert choose_name(seat(index), None, seats, running) == names[index]
        running.add(names[index])


def test_the_program_counts_before_the_position():
    seats = {"work": seat(0, "old"), "work-2": seat(1, "old", "codex")}
    assert choose_name(seat(0, program="codex"), None, seats, set()) == "work-2"
    assert choose_name(seat(0, program="gemini"), None, seats, set()) == "work"


def test_of_two_in_one_position_the_last_servers_is_inherited():
    seats = {"work": seat(0, "older", started=1), "work-2": seat(0, "old", started=2)}
    assert choose_name(seat(0), None, seats, set()) == "work-2"


@pytest.mark.parametrize(
    ("first", "second", "fresh"),
    [
        (seat(0, "old"), seat(1, "old"), seat(2)),
        (seat(0, "old"), seat(0, "old"), seat(0)),
        (seat(0, "old", window=""), seat(1, "old", window=""), seat(0, window="")),
    ],
)
def test_in_doubt_nothing_is_inherited(first, second, fresh):
    assert choose_name(fresh, None, {"work": first, "work-2": second}, set()) == "work-3"
