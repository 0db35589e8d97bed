"""Which agent a sighting is."""

from itertools import permutations

import pytest

from observer.agents.identity import GIVEN, HEIR, NEW, PANE, SAME_RUN, SESSION, Sighting, identify
from observer.base.seats import SeatSummary


def seat(index, server="new", program="claude", project="/shop", window="0", started=0, pid=1):
    return SeatSummary(
        "", program, project, "run", "s", server, f"%{index}", "work", pid, True, window, str(index), started
    )


def sighting(seat, **changes):
    place = seat.socket, seat.server, seat.pane, seat.tmux_session, seat.window, seat.pane_index
    return Sighting(seat.program, seat.project, (99,), seat.started, (), None, *place)._replace(**changes)


def choose_name(fresh, given, seats, running):
    return identify(
        sighting(fresh, given=given), [each._replace(name=name) for name, each in seats.items()], running
    ).name


KNOWN = seat(0, started=100, pid=7)._replace(name="shop")


@pytest.mark.parametrize(
    ("changes", "who"),
    [
        ({"pids": (7,), "started": 101}, ("shop", SAME_RUN)),
        ({"pids": (3, 7), "started": None}, ("shop", SAME_RUN)),
        ({"pids": (7,), "started": 103}, ("shop", PANE)),
        ({"pids": (7,), "given": "shop"}, ("shop", SAME_RUN)),
        ({"pids": (7,), "given": "cto"}, ("cto", GIVEN)),
        ({"sessions": {"run"}, "pane": "%5", "project": "/other"}, ("shop", SESSION)),
        ({"pane": "%5"}, ("shop", HEIR)),
        ({"pane": "%5", "project": "/other"}, ("work", NEW)),
        ({"pane": "%5", "tmux_session": "3"}, ("shop-2", NEW)),
    ],
)
def test_each_ground_gives_way_to_a_better_one(changes, who):
    assert identify(sighting(KNOWN, **changes), [KNOWN]) == who


def test_a_stopped_agents_pid_proves_nothing_without_its_start():
    assert (
        identify(sighting(KNOWN, pids=(7,), started=None, pane=""), [KNOWN._replace(running=False)]).ground != SAME_RUN
    )


def test_an_agent_that_runs_elsewhere_is_nobody_else():
    seen = sighting(KNOWN, sessions={"run"})
    assert identify(seen, [KNOWN], {"shop"}) == ("work", NEW)
    assert identify(seen._replace(given="shop"), [KNOWN], {"shop"}) == ("shop-2", GIVEN)


def test_a_run_without_a_process_is_known_by_its_pane_program_and_project():
    known = KNOWN._replace(pid=0)
    assert identify(sighting(known, pids=(0,)), [known]).ground == SAME_RUN
    assert identify(sighting(known, pids=(0,), project="/other"), [known]).ground == PANE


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


def test_a_session_that_two_agents_have_had_names_neither():
    seats = [KNOWN, seat(1)._replace(name="till")]
    assert identify(sighting(seat(5), sessions={"run"}), seats).ground == NEW


def test_a_one_off_run_and_an_interactive_one_never_take_each_others_place():
    run = KNOWN._replace(name="shop-run", one_off=True, pane="", tmux_session="", started=200)
    bare = Sighting("claude", "/shop", (99,), 300, one_off=False)
    assert identify(bare._replace(sessions={"run"}), [run]) == ("shop", NEW)
    assert identify(bare._replace(one_off=True), [KNOWN, run]) == ("shop-run", HEIR)
    assert identify(bare._replace(one_off=True), [run], {"shop-run"}) == ("shop-run-2", NEW)
    assert identify(bare._replace(one_off=True), [run._replace(one_off=False)]) == ("shop-run-2", NEW)
