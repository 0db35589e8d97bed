"""What a program that has only just started shows, and whether that is a prompt."""

import pytest

from observer.actions.keyboard import obstacle
from triggers.profile import built_in
from triggers.view import Screen, read_view

BOX = ["─" * 80, "› Ask Codex to do anything", "─" * 80]


@pytest.mark.parametrize(
    ("above", "footer", "found"),
    [
        (["     loading", "", "        ⠉⠛⠛⠋⠁"], ["  ? for shortcuts"], "the program is still starting"),
        (["     ~/shop"], ["", "  ? for shortcuts"], "the program is still starting"),
        (["     ~/shop"], ["  GPT-6-Sol default · ~/shop", "  ? for shortcuts"], None),
        (["     ~/shop", "", "› hello", "", "• Hello."], ["  ? for shortcuts"], None),
    ],
)
def test_codex_is_ready_only_once_it_names_its_model_or_has_a_conversation(above, footer, found):
    rows = ["  >_ OpenAI Codex (v0.177.3)", *above, "", *BOX, *footer]
    profile = built_in("codex")
    assert obstacle(profile, read_view(profile, Screen(rows=rows, width=80))) == found


@pytest.mark.parametrize(
    ("waiting", "found"),
    [
        (
            ["  ⚠ Usage limit reached · limit resets 3pm", "    Continuing automatically at 3pm · esc to cancel"],
            "the program says that it will continue by itself",
        ),
        ([], None),
    ],
)
def test_a_resumed_claude_shows_its_old_notice_and_does_not_continue_by_itself(waiting, found):
    notice = "∷ Usage limit reached · set to continue automatically at 3pm"
    rows = ["❯ Go.", "", notice, "", "─" * 80, "❯ ", "─" * 80, *waiting, "  ⏸ manual mode on · ? for shortcuts"]
    profile = built_in("claude")
    assert obstacle(profile, read_view(profile, Screen(rows=rows, width=80))) == found
