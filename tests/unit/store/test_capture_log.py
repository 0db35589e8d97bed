"""`capture.log` holds each line once, whenever its writer is replaced."""

import re

from hypothesis import given
from hypothesis import strategies as st

from observer.store.capture_log import CaptureLog
from triggers.view import Screen

HEIGHT = 8


def logged(folder):
    return re.findall(r"(?m)^\S+ \| (.*)", (folder / "capture.log").read_text())


def show(log, lines, read=0):
    """The screen after `lines` were printed, for a reader that has had the first `read` of the scrollback."""
    top = max(len(lines) - HEIGHT, 0)
    log.record(Screen([*lines[top:], "─" * 20, "> "], 80, scrolled=lines[read:top]), lines[top:], 0)
    return top


@given(st.lists(st.tuples(st.integers(0, 30), st.booleans()), min_size=1, max_size=12))
def test_a_restart_between_any_two_polls_loses_and_repeats_nothing(tmp_path_factory, polls):
    folder = tmp_path_factory.mktemp("log")
    log, lines, read = CaptureLog(str(folder)), ["line 0"], 0
    for printed, restarted in [*polls, (0, False)]:
        lines += [f"line {len(lines) + number}" for number in range(printed)]
        if restarted:
            log, read = CaptureLog(str(folder)), 0
        read = show(log, lines, read)
    assert logged(folder) == lines


def test_a_restart_skips_nothing_when_the_top_row_is_printed_again_later(tmp_path):
    before = ["$ make", *(f"old {number}" for number in range(HEIGHT - 1))]
    after = [*before, "missed one", "missed two", "$ make", *(f"new {number}" for number in range(HEIGHT))]
    for lines in (before, after):
        log = CaptureLog(str(tmp_path))
        show(log, lines, show(log, lines))
    assert logged(tmp_path) == after


def test_a_restart_repeats_no_row_that_was_logged_without_its_sidebar(tmp_path):
    body = ["Add a basket", "The basket is added."]
    screen = Screen([f"{row:40}sidebar" for row in body], 80, alternate=True)
    for _ in range(2):
        log = CaptureLog(str(tmp_path))
        log.record(screen, body, 0)
        log.record(screen, body, 0)
    assert logged(tmp_path) == body


def test_rows_that_a_growing_pane_pulls_back_after_a_restart_are_not_repeated(tmp_path):
    lines = [f"line {number}" for number in range(20)]
    for read in (0, len(lines) - HEIGHT):
        log = CaptureLog(str(tmp_path))
        show(log, lines, show(log, lines, read))
    log.record(Screen([*lines[-HEIGHT - 3 :], "─" * 20, "> "], 80), lines[-HEIGHT - 3 :], 0)
    assert logged(tmp_path) == lines
