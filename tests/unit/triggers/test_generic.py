import pytest
from msgspec.structs import replace

from triggers.detector import Detector
from triggers.profile import built_in
from triggers.view import Screen

ERROR = "Error: 429 Too Many Requests"
START = ["> Tidy the invoice parser", "", "The parser reads both formats now.", ""]


def follow(*screens, detector=None):
    """Shows each screen for two polls, and returns the episodes that opened and the quoted paragraphs."""
    detector, opened, quoted = detector or Detector(built_in("generic")), [], []
    for poll, rows in enumerate(rows for rows in screens for _ in range(2)):
        look = detector.look(Screen(rows, 100, alternate=True), poll * 2.0)
        opened += [change.episode.kind for change in look.changes if change.opened]
        quoted += [item.block.text for item in look.finished]
    return opened, quoted


@pytest.mark.parametrize("margin", ["", " ", "     ", " ┃ "])
def test_the_margin_hides_neither_a_reply_nor_an_error(margin):
    rows = [row and margin + row for row in [*START, ERROR]]
    assert follow(rows[:3], rows) == (["rate_limit"], ["Tidy the invoice parser", START[2]])


def test_a_menu_does_not_hide_what_comes_after_it():
    menu = [*START, "> /", "  /help     Show the commands", "  /quit     Leave"]
    assert follow(START, menu, [*START, ERROR])[0] == ["rate_limit"]


def test_an_error_after_new_work_is_another_episode():
    recovered = [*START, ERROR, "", "The totals are rounded as well.", ""]
    assert follow(START, [*START, ERROR], recovered, [*recovered, ERROR])[0] == ["rate_limit"] * 2


def test_a_quiet_time_from_a_changed_profile_holds_at_once():
    detector = Detector(built_in("generic"))
    detector.use_profile(replace(detector.profile, quiet=60))
    recovered = [*START, ERROR, "", "The totals are rounded as well.", ""]
    assert follow(START, [*START, ERROR], recovered, [*recovered, ERROR], detector=detector)[0] == ["rate_limit"]


@pytest.mark.parametrize(
    "rows",
    [
        ["The server answers 429 when the rate limit is hit."],
        ["You would see this:", "", ERROR],
        ["$ cat sync.log", ERROR],
        ["▸ shell", "", f"  {ERROR}"],
        ["Compacting the database delays the jobs, so they start together."],
    ],
)
def test_talk_and_output_are_no_alarm(rows):
    assert follow(START, START + rows)[0] == []
